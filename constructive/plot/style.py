"""The colours and lettering that all pictures share. Nothing here touches Matplotlib's settings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from constructive.display import harmless, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# From Okabe and Ito's palette for colour-blind readers. Whatever differs in colour differs in shape too.
BLUE, SKY, ORANGE, RED, GREEN, GREY = "#0072B2", "#56B4E9", "#E69F00", "#D55E00", "#009E73", "#555555"

VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}  # for text that holds a user's words


def brief(text: str, most: int = 24) -> str:
    return shortened(harmless(text), most)


def label(ax: Axes, title: str, x: str, y: str) -> None:
    ax.set_title(title, fontsize="medium", **VERBATIM)
    ax.set_xlabel(brief(x), **VERBATIM)
    ax.set_ylabel(brief(y, 32), **VERBATIM)
    ax.ticklabel_format(scilimits=(-3, 4))
    ax.locator_params(nbins=5)


def legend(ax: Axes) -> None:
    """A key of two columns, in room that is made for it above the curves."""
    rows = (len(ax.get_legend_handles_labels()[1]) + 1) // 2
    low, high = ax.get_ylim()
    margin = 1e-10 * abs(high)  # a narrower view shows only rounding, with ticks of many digits
    low, high = low - margin, high + margin
    ax.set_ylim(low, high + (high - low) * (0.05 + 0.13 * rows))
    ax.legend(loc="upper center", ncols=2, fontsize="small", frameon=False, columnspacing=1, borderaxespad=0.1)


def shown_figure(**options: Any) -> Figure:
    """A figure that a notebook, or `pyplot.show`, will show."""
    from matplotlib import pyplot

    return pyplot.figure(**options)
