"""An activation is looked up as a table only if that gives the value of its formula."""

import json

import numpy as np
import pytest

import constructive as cn
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.table import Table, Tolerance, table_in
from constructive.formula import sample, vectors

# Three lines that do not meet: the centre, the scale, the slope in s and the constant of each.
ROWS = [[0.5, 0.25, 2.0, 1.0], [1.5, 0.25, 0.5, 4.0], [2.5, 0.25, 2.0, -3.0]]
EMPTY_PIECES = [[0.0, 0.0, 2.0, 2.5], [0.0, 1.0, 1.0, 2.5]]


def formula_of(edges, rows=ROWS):
    return Table.of(np.array(edges, float), np.array(rows), Tolerance.of_a_formula("float64")).formula


def certificate_of(edges):
    network = DeepNetwork(vectors.activated(vectors.stack(placeholders(1)), formula_of(edges)), 1)
    return cn.verify("x", network, 100, {"x": (-1, 4)}, precision="float64").certificate


@pytest.mark.parametrize("edges", [[0, 1, 2, 2.5], [0, 1, 2, 2]])
def test_a_look_up_agrees_with_the_formula_on_the_edges_and_beyond_them(edges):
    sigma, t = formula_of(edges), np.arange(-1, 4, 0.25)
    assert table_in(sigma, "float32")(t).tolist() == sample(sigma, {"t": t}).tolist()


@pytest.mark.parametrize("edges", EMPTY_PIECES)
def test_only_the_last_piece_may_be_a_point(edges, tmp_path):
    assert table_in(formula_of(edges), "float64") is None
    certificate_of([0, 1, 2, 2.5]).save(path := tmp_path / "proof.json")
    stored = json.loads(path.read_text())
    stored["network"]["nodes"][-1]["edges"] = edges
    path.write_text(json.dumps(stored))
    with pytest.raises(cn.InputError, match="empty"):
        cn.load(path)


def test_the_distance_from_a_centre_must_not_overflow():
    sigma = formula_of([0, 2.0**119], [[float(np.finfo(np.float32).min), 2.0**-129, 2.0**-10, 1.0]])
    assert table_in(sigma, "float64") and table_in(sigma, "float32") is None
