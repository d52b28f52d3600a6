"""What the name of an activation means: each is a formula in t."""

from __future__ import annotations

import functools

from constructive.errors import InputError
from constructive.formula.parser import as_parsed, parse
from constructive.formula.tree import Formula

NAMED = {
    "logistic": "1/(1 + exp(-t))",
    "tanh": "tanh(t)",
    "atan": "atan(t)",
    "erf": "erf(t)",
    "ramp": "min(1, max(0, t))",
    "relu": "max(0, t)",
}
_SPELLINGS = {name: name for name in NAMED} | {"sigmoid": "logistic"}


@functools.lru_cache(maxsize=64)
def canonical(activation: str) -> str:
    """The name in NAMED, however it is capitalised, or the formula in t as it was parsed."""
    try:
        return _SPELLINGS.get(activation.strip().lower()) or as_parsed(activation, ["t"])
    except InputError as error:
        raise InputError(f"the activation must be {', '.join(NAMED)} or a formula in t: {error}") from None


@functools.lru_cache(maxsize=64)
def activation_formula(activation: str) -> Formula:
    """The formula in t for a name of NAMED, or for a formula given as text."""
    text = canonical(activation)
    return parse(NAMED.get(text, text), ["t"])
