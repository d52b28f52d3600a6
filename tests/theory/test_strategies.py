import subprocess
import sys

import numpy as np
from hypothesis import given, settings

from constructive.claims.problem import Problem
from constructive.prover import require_defined
from constructive.runtime.budget import Deadline
from constructive.theory.strategies import domains, formulas, networks, rbf_networks


@settings(max_examples=60)
@given(formulas("x y", terms=3, depth=2), domains(["x", "y"]))
def test_formulas_are_defined_on_any_domain(text, domain):
    problem = Problem.of(text, domain)
    require_defined(problem, Deadline())
    assert (domain.low < domain.high).all() and np.isfinite(problem.sample(domain.low[None])).all()


@given(formulas(smooth=True))
def test_smooth_formulas_have_no_kinks(text):
    assert "abs" not in text and "max" not in text


@given(networks(2, neurons=4, activation="erf") | rbf_networks(2, neurons=4))
def test_networks_have_the_shape_that_was_asked(network):
    assert (network.inputs, network.outputs) == (2, 1) and 1 <= network.neurons <= 4


def test_the_module_is_an_attribute_of_the_package():
    code = "import sys, constructive as cn; cn.theory; assert 'hypothesis' not in sys.modules; cn.theory.strategies"
    subprocess.run([sys.executable, "-c", code], check=True)
