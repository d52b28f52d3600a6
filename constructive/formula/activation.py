"""What the name of an activation means: each is a formula in t."""

from __future__ import annotations

import functools

from constructive.errors import InputError
from constructive.formula.parser import as_parsed, parse
from constructive.formula.table import ACTIVATIONS
from constructive.formula.tree import Formula

_SPELLINGS = {spelling: name for name, row in ACTIVATIONS.items() for spelling in (name, *row.spellings)}


@functools.lru_cache(maxsize=64)
def canonical(activation: str) -> str:
    """The name in the table, however it is capitalised, or the formula in t as it was parsed."""
    try:
        return _SPELLINGS.get(activation.strip().lower()) or as_parsed(activation, ["t"])
    except InputError as error:
        raise InputError(f"the activation must be {', '.join(ACTIVATIONS)} or a formula in t: {error}") from None


def activation_text(activation: str) -> str:
    """The text of the formula in t, for a name or for a formula given as text."""
    text = canonical(activation)
    return ACTIVATIONS[text].formula if text in ACTIVATIONS else text


@functools.lru_cache(maxsize=64)
def activation_formula(activation: str) -> Formula:
    """The formula that `activation_text` denotes."""
    return parse(activation_text(activation), ["t"])
