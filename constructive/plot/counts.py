"""How the number of neurons grows as ε shrinks."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from constructive.claims.claim import Approximation
from constructive.errors import InputError
from constructive.plot.style import BLUE, GREEN, GREY, RED, VERBATIM, brief, shown_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLES = ((RED, "s"), (BLUE, "o"), (GREEN, "^"), (GREY, "D"), ("black", "v"))
_FEW = 50  # neurons, which read better on a linear scale


def convergence(series: Mapping[str, Iterable[Any]], ax: Axes | None = None) -> Axes:
    """Draw neurons against ε, with a line for each name, and return the axes.

    Each name has certificates, or the result of `theory.neurons_needed`. An ε that was not reached is left out,
    and the key says so. With several outputs, ε is the least of theirs.
    """
    if not isinstance(series, Mapping) or not series or not all(isinstance(s, Iterable) for s in series.values()):
        raise InputError("give a name for each list of certificates, as in {'compact': [first, second]}")
    found = [[getattr(item, "certificate", item) for item in items] for items in series.values()]
    if not all(
        item is None or isinstance(getattr(item, "claim", None), Approximation) for items in found for item in items
    ):
        raise InputError("each list must hold certificates, or come from theory.neurons_needed")
    if any(item is not None and item.claim.rtol for items in found for item in items):
        raise InputError("this picture has ε on its axis, so it cannot show a certificate with rtol")
    if ax is None:
        ax = shown_figure(figsize=(6.4, 4), layout="constrained").add_subplot()
    lines, names = [], []
    for name, items, (colour, marker) in zip(series, found, itertools.cycle(_STYLES)):
        points = sorted((float(min(item.claim.eps)), item.network.neurons) for item in items if item is not None)
        lines += ax.plot([eps for eps, _ in points], [count for _, count in points], color=colour, marker=marker)
        missed = len(items) - len(points)
        names.append(brief(str(name), 40) + f" ({missed} not reached)" * (missed > 0))
    ax.set(xscale="log", xlabel="ε (smaller to the right)", ylabel="neurons")
    if (most := max(1, ax.dataLim.y1)) > _FEW:
        ax.set_yscale("symlog", linthresh=1, linscale=0.3)  # a constant needs no neuron, so 0 must have a place
        ax.set_ylim(0, 2 * most)
    else:
        ax.set_ylim(0, most + 1)
        ax.locator_params(axis="y", integer=True)
    ax.xaxis.set_inverted(True)
    ax.grid(alpha=0.3)
    for text in ax.legend(lines, names).get_texts():
        text.set(**VERBATIM)
    return ax
