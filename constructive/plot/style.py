"""The colours and lettering that all pictures share. Nothing here touches Matplotlib's settings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from constructive.runtime.display import harmless, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# From Okabe and Ito's palette for colour-blind readers. Whatever differs in colour differs in shape too.
BLUE, SKY, ORANGE, RED, GREEN, GREY = "#0072B2", "#56B4E9", "#E69F00", "#D55E00", "#009E73", "#555555"
OUTSIDE = "#d9d9d9"  # of the domain
LARGEST = 1e302  # value that is drawn; Matplotlib overflows on an axis much longer

VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}  # for text that holds a user's words


def brief(text: str, most: int = 24) -> str:
    return shortened(harmless(text), most)


def label(ax: Axes, title: str, x: str, y: str) -> None:
    ax.set_title(title, fontsize="medium", **VERBATIM)
    ax.set_xlabel(brief(x), **VERBATIM)
    ax.set_ylabel(brief(y, 32), **VERBATIM)
    ax.ticklabel_format(scilimits=(-3, 4))
    ax.locator_params(nbins=5)


def view(low: float, high: float) -> tuple[float, float]:
    """Limits for an axis. A range of a few floats is widened, since Matplotlib could not tell its ticks apart."""
    margin = 1e-11 * abs(high) * (abs(high - low) < 1e-11 * abs(high))
    return low - margin, high + margin


def legend(ax: Axes) -> None:
    """A key of two columns, in room that is made for it above the curves."""
    rows = (len(ax.get_legend_handles_labels()[1]) + 1) // 2
    low, high = view(*ax.get_ylim())
    ax.set_ylim(low, high + (high - low) * (0.05 + 0.13 * rows))
    ax.legend(
        loc="upper center",
        ncols=2,
        fontsize="small",
        frameon=False,
        handlelength=1.4,
        columnspacing=0.8,
        borderaxespad=0,
    )


def colour_key(ax: Axes, colours: Any, text: str, **options: Any) -> Any:
    """A colour bar that stays beside its panel, and takes no room from other axes."""
    bar = ax.figure.colorbar(colours, cax=ax.inset_axes((1.04, 0, 0.05, 1)), **options)
    bar.set_label(text, **VERBATIM)
    return bar


def shown_figure(**options: Any) -> Figure:
    """A figure that a notebook, or `pyplot.show`, will show."""
    from matplotlib import pyplot

    return pyplot.figure(**options)
