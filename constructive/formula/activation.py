"""What the name of an activation means: each is a formula in t."""

from __future__ import annotations

import functools
import re

from constructive.errors import InputError
from constructive.formula.parser import as_parsed, parse, require_elementary
from constructive.formula.table import ACTIVATIONS
from constructive.formula.tree import KINKS, Formula, walk

# A name of the table, or a formula in t: as text, or as a graph if it is the derivative of another activation.
Activation = str | Formula

_SPELLINGS = {spelling: name for name, row in ACTIVATIONS.items() for spelling in (name, *row.spellings)}


@functools.lru_cache(maxsize=64)
def canonical(activation: str) -> str:
    """The name in the table, in any capitals, or the formula in t: as typed if that is written out in full."""
    typed = activation.strip()
    try:
        parsed = _SPELLINGS.get(typed.lower()) or as_parsed(typed, ["t"])
    except InputError as error:
        raise InputError(f"the activation must be {', '.join(ACTIVATIONS)} or a formula in t: {error}") from None
    if parsed not in ACTIVATIONS:
        require_elementary(parse(parsed, ["t"]), "an activation")
    is_written_out = _symbols(typed) == _symbols(parsed) and typed.count("(") >= parsed.count("(")
    return typed if is_written_out and parsed not in ACTIVATIONS else parsed


def _symbols(text: str) -> str:
    """The text without spaces, parentheses and a choice of `**` or of `1.0` for `1`."""
    return re.sub(r"[ ()]|(?<=\d)\.0*(?!\d)", "", text.replace("**", "^"))


def activation_text(activation: str) -> str:
    """The text of the formula in t, for a name or for a formula given as text."""
    text = canonical(activation)
    return ACTIVATIONS[text].formula if text in ACTIVATIONS else text


@functools.lru_cache(maxsize=64)
def activation_formula(activation: Activation) -> Formula:
    """The activation as a formula in t."""
    return activation if isinstance(activation, Formula) else parse(activation_text(activation), ["t"])


@functools.lru_cache(maxsize=64)
def is_smooth(activation: Activation) -> bool:
    """A hint: whether its formula has no kink, but for a floor that keeps it defined, as in log(max(t, c))."""
    sigma = activation_formula(activation)
    inner = sigma.args[-1] if sigma.op in ("div", "log", "sqrt") else sigma
    floor = inner if inner is not sigma and inner.op == "max" and inner.args[1].op == "number" else None
    return not any(node.op in KINKS and node is not floor for node in walk([sigma]))
