"""Build the certificates of the gallery again: python proofs/gallery/make.py"""

from pathlib import Path
from typing import Any

import constructive as cn

LINE = {"x": (-1, 1)}
SQUARE = {"x": (-1, 1), "y": (-1, 1)}

# A file's name, then the function, eps, domain and options.
GALLERY: dict[str, tuple[Any, str, Any, dict[str, Any]]] = {
    "staircase": ("sin(2*pi*x)", "0.05", None, {"method": "staircase"}),
    "sine": ("sin(2*pi*x)", "1e-6", None, {}),
    "runge": ("1/(1 + 25*x^2)", "1e-3", LINE, {"activation": "tanh"}),
    "root": ("sqrt(x)", "1e-3", None, {}),
    "gompertz": ("log(2 + x)", "1e-5", LINE, {"activation": "exp(-exp(-t))"}),
    "sigmoid-squared": ("1/(1 + exp(-x))^2", "1e-4", {"x": (-6, 6)}, {}),
    "ridges": ("x*y", "0.01", SQUARE, {"method": "staircase"}),
    "disc": ("exp(x)*cos(y)", "0.01", SQUARE, {"where": "x^2 + y^2 <= 1"}),
    "gaussians": ("sin(pi*x)*cos(pi*y)", "0.01", None, {"method": "rbf"}),
    "rotation": (["cos(t)", "sin(t)"], "1e-3", {"t": (0, "2*pi")}, {"precision": "float32"}),
}

if __name__ == "__main__":
    for name, (f, eps, domain, options) in GALLERY.items():
        certificate = cn.approximate(f, eps, domain, **options)
        certificate.save(Path(__file__).with_name(f"{name}.json"))
        print(repr(certificate))
