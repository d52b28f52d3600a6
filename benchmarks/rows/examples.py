"""The problems that the rows share, and what plain NumPy does with them."""

import functools

import numpy as np
from scipy import special

import constructive as cn

CURVE, LINE = "exp(-x/2)*cos(3*x)", {"x": (0, 4)}
SURFACE, PLANE = "log(2 + x*y)*cos(2*x - y)", {"x": (-1, 1), "y": (-1, 1)}
ACTIVATIONS = {
    "logistic": lambda t: 1 / (1 + np.exp(-t)),
    "tanh": np.tanh,
    "atan": np.arctan,
    "erf": special.erf,
    "ramp": lambda t: np.clip(t, 0, 1),
    "t/(1 + abs(t))": lambda t: t / (1 + np.abs(t)),
}


@functools.cache
def certificate(size):
    if size == "small":
        return cn.approximate(CURVE, 1e-4, LINE)
    return cn.approximate(CURVE, 2e-4, LINE, method="staircase")


def sizes():
    return [(f"{cert.network.neurons:,} neurons", cert) for cert in map(certificate, ("small", "large"))]


def in_numpy(formula, domain):
    """The formulas here are our own, and Python's once ^ is replaced."""
    code = compile(formula.replace("^", "**"), "the formula", "eval")
    return lambda points: eval(code, vars(np), dict(zip(domain, points.T, strict=True)))


def points_in(domain, count):
    low, high = np.array(list(domain.values()), float).T
    return np.random.default_rng(0).uniform(low, high, (count, len(domain)))


def forward(network, points):
    """Plain NumPy, in blocks that stay in cache."""
    if len(points) > (step := 1 + 2**16 // network.neurons):
        return np.concatenate([forward(network, points[i : i + step]) for i in range(0, len(points), step)])
    if isinstance(network, cn.RBFNetwork):
        units = np.exp(-0.5 * (((points[:, None] - network.centres) / network.widths) ** 2).sum(axis=2))
    else:
        units = ACTIVATIONS[network.activation](points @ network.weights.T + network.biases)
    return units @ network.coefficients + network.offset


def sampled_error(cert, domain, count):
    f, points = in_numpy(cert.function, domain), points_in(domain, count)
    return lambda: np.abs(forward(cert.network, points) - f(points)).max()
