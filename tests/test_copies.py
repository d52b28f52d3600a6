"""Every public result survives pickle and deepcopy, whatever mpmath's working precision is."""

import copy
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import strategies as st

import constructive as cn
from constructive import learn, theory

X = np.linspace(0, 1, 30)[:, None]
LINE = cn.Network([[1.0]], [0.0], [1.0], 0.0, "ramp")
RESULTS = {
    "enclosure": lambda: cn.sup_norm("x*exp(-x)", {"x": (0, 3)}, rtol=1e-30),
    "rational enclosure": lambda: cn.sup_norm("x") / 3,
    "best polynomial": lambda: cn.best_polynomial("exp(x)", 2, rtol=1e-20),
    "best member": lambda: theory.best_member("x^2", "a*x", {"a": (0, 2)}),
    "certificate": lambda: cn.approximate("sin(t)/t", 0.01, where="t <= 0.9"),
    "network": lambda: cn.approximate("t^2", 0.01).network,
    "gaussian network": lambda: cn.approximate("t^2", 0.01, method="rbf").network,
    "proved": lambda: cn.verify("x^2", LINE),
    "refuted": lambda: cn.verify("x^2", LINE, 0.1),
    "checked": lambda: cn.approximate("x^2", 0.1).check(),
    "domain": lambda: cn.Domain({"x": (0, "pi")}, "x^2 <= 2"),
    "law reports": lambda: theory.run_laws(theory.metric_laws(lambda a, b: (a - b) ** 2, st.integers(-9, 9)), 30),
    "finding": lambda: theory.at_most(2, Fraction(1, 3)),
    "net": lambda: theory.epsilon_net("k*x", {"k": (0, 1)}, 0.3),
    "quotients": lambda: theory.runaway_weights([1]),
    "attempts": lambda: theory.neurons_needed("x^2", [0.1]),
    "denseness": lambda: theory.stone_weierstrass(theory.Family("x^(2*k)", {"k": "natural"}, {"x": (-1, 1)})),
    "regressor": lambda: cn.RBFRegressor(4).fit(X, X[:, 0] ** 2),
    "classifier": lambda: cn.RBFClassifier(4).fit(X, X[:, 0] > 0.5),
    "study": lambda: learn.study("x^2", samples=20, n_centres=3, widths=1.0, trials=2),
    "k-means step": lambda: next(learn.kmeans_steps(X, 2)),
    "group": lambda: learn.Group.rotations(3),
    "not reached": lambda: cn.NotReached("the time ran out", (0.25, 0.5)),
    "input error": lambda: cn.InputError("x has no range"),
}
MEMBERS = ("lower", "upper", "ends", "bound", "eps", "status", "witness", "names", "coefficients", "counterexample")
PARTS = ("network", "network_", "certificate", "verdict", "selection", "model", "distance")


def content(result):
    """All that the result shows, with every bit of its numbers."""
    if isinstance(result, tuple):
        return [content(row) for row in result]
    members = [getattr(result, name, None) for name in MEMBERS]
    members = [getattr(value, "_mpf_", None) or np.asarray(value, object).tolist() for value in members]
    parts = [content(getattr(result, name)) for name in PARTS if hasattr(result, name)]
    return type(result), repr(result), str(result), members, parts


@pytest.mark.parametrize("name", RESULTS)
def test_a_copy_is_the_same_result(name):
    result = RESULTS[name]()
    with mpmath.workprec(4):
        copies = pickle.loads(pickle.dumps(result)), copy.deepcopy(result), copy.copy(result)
    for duplicate in copies:
        assert content(duplicate) == content(result)
        if callable(result):
            assert duplicate(0.5) == result(0.5)


def test_a_copied_report_says_that_its_law_cannot_run():
    report = theory.Law("small", "n ≤ 9", st.tuples(st.integers(0, 9)), lambda n: theory.at_most(n, 9)).run(5)
    with pytest.raises(cn.InputError, match="only its wording"):
        pickle.loads(pickle.dumps(report)).law.run()
