"""The activations of PyTorch and ONNX as formulas in t, none of which overflows for large |t|."""

from __future__ import annotations

import math
from fractions import Fraction

from constructive.claims.arithmetic import FORMATS, Arithmetic
from constructive.formula.printer import number_text
from constructive.formula.table import SOFTPLUS as SOFTPLUS

SILU = "t*(1 + tanh(t/2))/2"
SOFTSIGN = "t/(1 + abs(t))"
HARD_SIGMOID = "max(0, min(1, t/6 + 1/2))"
HARD_SWISH = f"t*{HARD_SIGMOID}"

# The functions that both libraries have under these names, apart from capitals.
PLAIN = {name: name for name in ("relu", "tanh", "atan", "erf")}
PLAIN |= {name: f"{name}(t)" for name in ("abs", "sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos")}
PLAIN |= {"sinh": "sinh(t)", "cosh": "cosh(t)", "sigmoid": "logistic", "reciprocal": "1/t"}

_LARGEST_CANCELLING = 16  # a larger term may cancel with more error than an activation is allowed


def exactly(value: float) -> str:
    """A float's binary value as a factor in a formula, where a decimal would mean the decimal."""
    if not math.isfinite(value):
        raise ValueError(f"a parameter of the activation is {value}")
    return f"({number_text(Fraction(float(value)))})"


def _require_moderate(value: float) -> None:
    if abs(value) > _LARGEST_CANCELLING:
        raise ValueError(f"its parameter {value:g} is past the limit of {_LARGEST_CANCELLING}")


def clamp(low: float, high: float) -> str:
    """min(high, max(low, t)); an infinite end is no limit."""
    if (low, high) == (0, 1):
        return "ramp"
    if (low, high) == (0, math.inf):
        return "relu"
    inner = "t" if low == -math.inf else f"max({exactly(low)}, t)"
    return inner if high == math.inf else f"min({exactly(high)}, {inner})"


def leaky(slope: float) -> str:
    return f"max(0, t) + {exactly(slope)}*min(0, t)"


def hard_sigmoid(slope: float, shift: float) -> str:
    _require_moderate(shift)
    return f"max(0, min(1, {exactly(slope)}*t + {exactly(shift)}))"


def gelu(approximation: str) -> str:
    forms = {"none": "erf(t/sqrt(2))", "tanh": "tanh(sqrt(2/pi)*(t + 0.044715*t^3))"}
    if approximation not in forms:
        raise ValueError("GELU's approximation must be none or tanh")
    return f"t*(1 + {forms[approximation]})/2"


def elu(alpha: float, scale: float = 1, width: float = 1) -> str:
    """scale·t above 0, and scale·alpha·(exp(t/width) − 1) below. SELU has a scale, and CELU has width = alpha."""
    _require_moderate(alpha * scale)
    if not width > 0:
        raise ValueError("its alpha must be positive")
    exponent = "min(0, t)" if width == 1 else f"min(0, t)/{exactly(width)}"
    unscaled = f"max(0, t) + {exactly(alpha)}*expm1({exponent})"
    return unscaled if scale == 1 else f"{exactly(scale)}*({unscaled})"


def softplus_up_to(threshold: float, arithmetic: Arithmetic) -> str:
    """log(1 + exp(t)) up to the threshold, and t above it.

    The jump is left out if it is below the unit roundoff, since the error allowed to an activation then covers it.
    Otherwise it is made between the threshold and the next float64, so that the formula is right at every float.
    """
    if threshold >= -math.log(FORMATS[arithmetic].unit_roundoff):
        return SOFTPLUS
    if not threshold >= 1 or Fraction(threshold).denominator > 2**10:
        raise ValueError("the threshold of Softplus must be at least 1, and a whole number of 1024ths")
    below = f"max(0, min(1, 1 - (t - {exactly(threshold)})*{round(1 / math.ulp(threshold))}))"
    return f"max(0, t) + log1p(exp(-abs(t)))*{below}"
