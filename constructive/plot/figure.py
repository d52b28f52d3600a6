"""Choose the panels for a certificate or a verdict, and lay them out."""

from __future__ import annotations

import functools
import itertools
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.claims.claim import Proposition
from constructive.claims.polynomial import Polynomial
from constructive.errors import InputError
from constructive.plot.curves import Slice
from constructive.plot.maps import Plane
from constructive.plot.margins import Margins, reproved
from constructive.plot.scene import Scene, scene_of
from constructive.plot.style import VERBATIM, brief, shown_figure
from constructive.runtime.budget import Deadline
from constructive.runtime.display import harmless

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANELS = ("values", "neurons", "error", "cells", "slice", "margin")

# Of what is drawn when the caller does not choose.
_MOST_OUTPUTS = 4
_MOST_VARIABLES = 8


class _Panel(NamedTuple):
    kind: str
    draw: Callable[[Axes], None]


class _DrawnAxes(np.ndarray):
    """An array of Axes that a notebook does not print, since it shows their picture."""

    def _ipython_display_(self) -> None:
        pass


def plot(
    subject: Any,
    ax: Any = None,
    *,
    panels: str | Sequence[str] | None = None,
    outputs: int | Sequence[int] | None = None,
    variables: str | Sequence[str] | None = None,
    timeout: float | None = 60,
) -> NDArray[Any]:
    """Draw a Certificate or a Verdict, and return the axes as a flat array.

    `ax` has one Axes for each panel, or is a single Axes, which gets the error; without it a figure is made.
    `panels` chooses among "values", "neurons" and "error", and in two variables also "cells" and "slice".
    `outputs` chooses outputs by index, and `variables` asks for slices along these, through the worst point.
    An inequality has only "margin" panels, and `outputs` chooses among its comparisons.

    Curves and colours are samples. Only what the picture calls proved is proved: a certificate's claim is proved
    again for it, within `timeout` seconds.
    """
    axes = draw(subject, ax, shown_figure, panels=panels, outputs=outputs, variables=variables, timeout=timeout)
    return axes.view(_DrawnAxes)


def draw(
    subject: Any,
    ax: Any,
    new_figure: Callable[..., Figure],
    *,
    panels: Any = None,
    outputs: Any = None,
    variables: Any = None,
    timeout: float | None = 60,
) -> NDArray[Any]:
    """`plot`, with the caller's way to make a figure."""
    from matplotlib.axes import Axes

    kinds = _chosen(panels, PANELS, "panels") or PANELS
    axes = None if ax is None else np.ravel(np.array(ax, object))
    if axes is not None and not all(isinstance(item, Axes) for item in axes):
        raise InputError("ax must be a Matplotlib Axes, or a list of them; to write a file, use save")
    with np.errstate(all="ignore"):
        deadline = Deadline.after(timeout)
        if margins := _margins_of(subject, deadline):
            rows, heading = _of_margins(margins, outputs, variables)
        else:
            scene = scene_of(subject, deadline, with_cells=not {"values", "neurons"}.issuperset(kinds))
            shown = _outputs(scene, outputs)
            rows, remark = _rows(scene, shown, variables)
            heading = _heading(scene, shown, remark)
            if isinstance(scene.network, Polynomial):
                if set(kinds) == {"neurons"}:
                    raise InputError("a polynomial has no neurons to draw")
                kinds = [kind for kind in kinds if kind != "neurons"]
        rows = [kept for row in rows if (kept := [panel for panel in row if panel.kind in kinds])]
        chosen = list(itertools.chain(*rows))
        if not chosen:
            offered = "an inequality has only a margin" if margins else "slices have only values and error"
            raise InputError(f"{' and '.join(kinds)} cannot be drawn here: {offered}")
        if axes is None:
            axes = _laid_out(rows, heading, new_figure)
        elif len(axes) == 1 and panels is None:
            chosen = [next(panel for panel in chosen if panel.kind in ("error", "margin"))]
        if len(axes) != len(chosen):
            names = ", ".join(panel.kind for panel in chosen)
            raise InputError(f"the picture needs {len(chosen)} axes ({names}), not {len(axes)}")
        for panel, item in zip(chosen, axes, strict=True):
            panel.draw(item)
    return axes


def _chosen(given: Any, allowed: Sequence[Any], what: str) -> list[Any]:
    """The caller's choice as a list, which is empty if there was none."""
    if given is None:
        return []
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not items or not all(np.isscalar(item) and item in allowed for item in items):
        raise InputError(f"{what} must be among {brief(', '.join(map(str, allowed)), 200)}, not {given!r}")
    return [allowed[allowed.index(item)] for item in items]


def _margins_of(subject: Any, deadline: Deadline) -> Margins | None:
    """None unless the subject is a certificate or a verdict about inequalities."""
    if isinstance(getattr(subject, "claim", None), Proposition):
        return Margins(subject.claim, reproved(subject.claim, deadline))
    is_verdict = isinstance(getattr(subject, "subject", None), Proposition)
    return Margins(subject.subject, subject.outcome) if is_verdict else None


def _of_margins(margins: Margins, outputs: Any, variables: Any) -> tuple[list[list[_Panel]], list[str]]:
    """A map and a slice along each variable in two variables, and else the slices alone; and the heading."""
    problem, free = margins.proposition.problem, margins.free
    shown = _chosen(outputs, range(len(problem.texts)), "outputs") or sorted(margins.ranked()[:_MOST_OUTPUTS])
    along = [problem.domain.names.index(name) for name in _chosen(variables, problem.domain.names, "variables")]
    rows = []
    for k in shown:
        draws = [functools.partial(margins.map, comparison=k, axes=free)] * (len(free) == 2 and not along)
        draws += [
            functools.partial(margins.curve, comparison=k, axis=j) for j in along or free[:_MOST_VARIABLES] or [0]
        ]
        rows += [[_Panel("margin", draw) for draw in draws[start : start + 4]] for start in range(0, len(draws), 4)]
    claims = "; ".join(brief(problem.texts[k], 110) for k in shown)
    some = f" ({len(shown)} of {len(problem.texts)} comparisons)" * (len(shown) < len(problem.texts))
    through = "tightest point found" if margins.outcome.witness is None else "witness"
    remark = f"Slices through the {through}, ({', '.join(f'{x:.4g}' for x in margins.tightest)})" * (len(free) > 1)
    return rows, [_shortened(margins.finding), f"{claims}{some}, for {brief(str(problem.domain), 110)}", remark]


def _shortened(finding: str) -> str:
    return textwrap.shorten(harmless(finding), 240, placeholder=" …")  # between words, never inside a number


def _outputs(scene: Scene, given: Any) -> list[int]:
    """By default those whose error is largest at the worst point, so that a witness's output is never left out."""
    chosen = _chosen(given, range(scene.network.outputs), "outputs")
    ranked = np.argsort(-scene.badness(scene.worst[None])[0], kind="stable")
    return chosen or sorted(ranked[: _MOST_OUTPUTS if len(scene.free) <= 2 else 2].tolist())


def _rows(scene: Scene, outputs: list[int], variables: Any) -> tuple[list[list[_Panel]], str]:
    """The panels, and what the heading should say of them."""

    def panel(kind: str, method: Callable[..., None], output: int) -> _Panel:
        return _Panel(kind, functools.partial(method, output=output))

    names, free = scene.domain.names, scene.free
    along = [names.index(name) for name in _chosen(variables, names, "variables")]
    if len(free) < 2:
        line = Slice(scene, (free or [0])[0])
        methods = {"values": line.values, "neurons": line.neurons, "error": line.error}
        return [[panel(kind, method, k) for kind, method in methods.items()] for k in outputs], ""
    if len(free) == 2 and not along:
        plane = Plane(scene)
        maps = ("values", plane.function), ("values", plane.network), ("error", plane.error)
        worst = outputs[scene.badness(scene.worst[None])[0, outputs].argmax()]
        last = [_Panel("neurons", plane.neurons), _Panel("cells", plane.cells)]
        last.append(panel("slice", Slice(scene, free[0]).error, worst))
        return [*([panel(kind, method, k) for kind, method in maps] for k in outputs), last], ""
    lines = [Slice(scene, axis) for axis in along or free[:_MOST_VARIABLES]]
    rows = []
    columns = 3 if len(lines) in (5, 6) else 4
    for k, start in itertools.product(outputs, range(0, len(lines), columns)):
        rows.append([panel("values", line.values, k) for line in lines[start : start + columns]])
        rows.append([panel("error", line.error, k) for line in lines[start : start + columns]])
    place = ", ".join(f"{x:.4g}" for x in scene.worst)
    some = f" along {len(lines)} of {len(free)} variables," * (len(lines) < len(free))
    return rows, f"Slices{some} through the {'worst point found' if scene.witness is None else 'witness'}, ({place})"


def _heading(scene: Scene, outputs: list[int], remark: str) -> list[str]:
    functions = "; ".join(f"{scene.named('f', k)} = {brief(scene.problem.texts[k], 70)}" for k in outputs)
    some = f" ({len(outputs)} of {scene.network.outputs} outputs)" * (len(outputs) < scene.network.outputs)
    return [_shortened(scene.finding), f"{functions}{some}, for {brief(str(scene.domain), 110)}", brief(remark, 200)]


def _laid_out(rows: list[list[_Panel]], heading: list[str], new_figure: Callable[..., Figure]) -> NDArray[Any]:
    if sum(map(len, rows)) <= 3:
        rows = [list(itertools.chain(*rows))]
    columns = max(map(len, rows))
    width = max(6.0, 4.1 * columns)
    lines = [line for text in heading for line in textwrap.wrap(text, int(8.5 * width))]
    figure = new_figure(figsize=(width, 3.2 * len(rows) + 0.25 * len(lines) + 0.1), layout="constrained")
    figure.suptitle("\n".join(lines), fontsize=12, **VERBATIM)
    grid = figure.add_gridspec(len(rows), columns)
    return np.array([figure.add_subplot(grid[i, j]) for i, row in enumerate(rows) for j in range(len(row))], object)
