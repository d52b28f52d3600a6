import runpy
from fractions import Fraction
from pathlib import Path

import pytest

import constructive as cn

FOLDER = Path(__file__).parents[2] / "proofs" / "gallery"
GALLERY = runpy.run_path(str(FOLDER / "make.py"))["GALLERY"]


def test_the_script_makes_every_file_and_the_page_lists_it():
    assert {path.stem for path in FOLDER.glob("*.json")} == GALLERY.keys()
    page = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert all(f"({name}.json)" in page for name in GALLERY)


@pytest.mark.parametrize("name", GALLERY)
def test_the_checker_proves_each_certificate(name):
    certificate, (f, eps, *_) = cn.load(FOLDER / f"{name}.json"), GALLERY[name]
    assert certificate.function == f and set(certificate.claim.eps) == {Fraction(eps)}
    assert certificate.check().status == "proved"
