"""Random polynomials, quotients and tables, alone or between links: the forms of the method fastest.

No builder takes part, so they are as a certificate from anywhere might have them: far from f, or with jumps.
"""

import itertools
from dataclasses import replace

import numpy as np
from examples import pick

from constructive.claims import elementary
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.polynomial import Polynomial
from constructive.claims.table import Table, Tolerance, table_in
from constructive.formula import number, vectors


def random_form(rng, problem, points):
    """A polynomial may be fitted to f at the points, so that its error is left after cancellation."""
    inputs, outputs = len(problem.domain), len(problem.formulas)
    if rng.random() < 0.6:
        rows = [_linked(rng, inputs) for _ in range(outputs)]
        return DeepNetwork(rows[0] if outputs == 1 else vectors.stack(rows), inputs)
    form, f = _polynomial(rng, inputs, outputs), problem.sample(points)
    if rng.random() < 0.7 and len(points) and (abs(f) < 1e20).all():
        terms = [replace(form, coefficients=(1.0,), powers=(powers,)).sample(points) for powers in form.powers]
        return replace(form, coefficients=_rows(np.linalg.lstsq(np.hstack(terms), f, rcond=1e-7)[0].T))
    return form


def _short(values):
    return np.asarray(values, "float32").astype(float)


def _rows(coefficients):
    rows = tuple(map(tuple, _short(coefficients).tolist()))
    return rows if len(rows) > 1 else rows[0]


def _polynomial(rng, inputs, outputs=1):
    degree = pick(rng, [1, 2, 3, 5, 9, 14][: 7 - inputs])
    every = [term for term in itertools.product(range(degree + 1), repeat=inputs) if sum(term) <= degree]
    powers = tuple(every[k] for k in sorted(rng.permutation(len(every))[: rng.integers(2, 16)]))
    centre, scale = (_short([pick(rng, values) for _ in range(inputs)]) for values in ([0, 0, 0.3], [1, 1, 0.7, 2]))
    coefficients, basis = _rows(rng.normal(size=(outputs, len(powers)))), pick(rng, ["monomial", "chebyshev"])
    return Polynomial(coefficients, powers, tuple(centre.tolist()), tuple(scale.tolist()), basis)


def _table(rng):
    """Up to eight pieces about [−1, 1], some of them narrow, which do not meet at their joints."""
    widths = 2.0 ** -rng.choice([0, 1, 1, 2, 2, 20], rng.integers(1, 9))
    edges = np.append(0, widths.cumsum()) + pick(rng, [-1, -0.5, 0])
    degree = pick(rng, [1, 2, 3, 5])
    coefficients = _short(rng.normal(size=(len(widths), degree + 1)) / 4.0 ** np.arange(degree, -1, -1))
    rows = np.column_stack([edges[:-1] + widths / 2, 2 / widths, coefficients])
    return Table.of(edges, rows, Tolerance.of_a_formula("float32"))


def _linked(rng, inputs):
    """One output. The argument of a link or of a quotient may reach its floor."""

    def shifted(v, amounts):
        return vectors.entrywise("add", v, vectors.stack([number(pick(rng, amounts))]))

    def link(x):
        activation = pick(rng, [None, None, elementary.LOGARITHM, elementary.ROOT])
        return vectors.activated(shifted(vectors.stack([x]), [0.0, 1.0, 1.25, 3.5]), activation) if activation else x

    x = list(map(link, placeholders(inputs)))
    v, kind = _polynomial(rng, inputs).applied_to(x), pick(rng, ["polynomial", "quotient", "table"])
    if kind == "quotient":
        root = _polynomial(rng, inputs).applied_to(x)
        denominator = shifted(vectors.entrywise("mul", root, root), [1.0, 1.0, 2.0**-6, -0.25])
        v = vectors.entrywise("mul", v, vectors.activated(denominator, elementary.RECIPROCAL))
    if kind == "table":
        looked_up = vectors.activated(vectors.stack(x[:1]), _table(rng).formula)
        v = vectors.entrywise("add", v, looked_up) if inputs > 1 else looked_up
    last = pick(rng, [None, None, None, elementary.EXPONENTIAL, elementary.ROOT])
    return vectors.activated(v, last) if last else v


def _activations(network):
    return [node for node in getattr(network, "layers", ()) if node.op == "activation"]


def tables_in(network):
    """Each table, after the vector that is looked up in it."""
    return [(node.args[0], table) for node in _activations(network) if (table := table_in(node.value, "float64"))]


def parts_of(network):
    """What it is made of, in words, for the counts of a run."""
    if not isinstance(network, DeepNetwork):
        return {"a polynomial" if isinstance(network, Polynomial) else "one hidden layer"}
    steps = {node.value for node in _activations(network)} & set(elementary.NAMES)
    parts = {"a quotient" if step == elementary.RECIPROCAL else "a link" for step in steps}
    parts |= {"a table"} if tables_in(network) else set()
    return parts | {"a deep network"} if network.neurons else parts or {"a polynomial"}
