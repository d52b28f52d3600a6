"""What the name of an activation means: each is a formula in t."""

from __future__ import annotations

import functools

from constructive.errors import InputError
from constructive.formula import Formula, parse

NAMED = {
    "logistic": "1/(1 + exp(-t))",
    "tanh": "tanh(t)",
    "atan": "atan(t)",
    "erf": "erf(t)",
    "ramp": "min(1, max(0, t))",
}


@functools.lru_cache(maxsize=64)
def activation_formula(activation: str) -> Formula:
    """The formula in t for a name of NAMED, or for a formula given as text."""
    try:
        return parse(NAMED.get(activation, activation), ["t"])
    except InputError as error:
        raise InputError(f"the activation must be {', '.join(NAMED)} or a formula in t: {error}") from None
