"""Panels along one variable: the whole of a domain in one variable, or a slice through the worst point."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from constructive.builders.samples import around, in_box, sequence
from constructive.claims.network import Array, Network, ShallowNetwork
from constructive.formula.vectors import length
from constructive.plot.scene import Scene, picked, some_neurons
from constructive.plot.style import BLUE, GREY, ORANGE, RED, SKY, brief, label, legend, view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NEURONS = 48
_MOST_EDGES = 160  # of cells; more would merge into one grey


@dataclass(frozen=True, eq=False)
class Slice:
    """The line through the scene's worst point along one axis."""

    scene: Scene
    axis: int

    @functools.cached_property
    def cells(self) -> tuple[Array, Array] | None:
        """The ends of the proof's cells on this line, and between each two a bound for each output, or NaN."""
        grid, point = self.scene.grid, self.scene.worst
        if grid is None:
            return None
        crossed = np.delete((grid.low <= point) & (point <= grid.high), self.axis, axis=1).all(axis=1)
        low, high = grid.low[crossed, self.axis], grid.high[crossed, self.axis]
        edges = np.unique([low, high])
        if len(edges) < 2:
            return None
        # Along a kink two cells overlap and each speaks for one side, so only the larger bound is sure.
        upper = np.full((len(edges) - 1, grid.upper.shape[1]), -np.inf)
        for first, last, bound in zip(*np.searchsorted(edges, [low, high]), grid.upper[crossed], strict=True):
            upper[first:last] = np.maximum(upper[first:last], bound)
        return edges, np.where(upper >= 0, upper, np.nan)

    @functools.cached_property
    def samples(self) -> tuple[Array, Array, Array]:
        """Places on the axis, and f and G there. They crowd where a thin feature is likely."""
        scene, domain = self.scene, self.scene.domain
        count = scene.affordable(min(800 + 12 * scene.network.neurons, 40_000))
        # Even spacing would beat against a long staircase, and show an error that is not there.
        unit = np.vstack([[0.0], [1.0], sequence(count, 1)])
        points = [in_box(domain, unit), around(domain, scene.worst[None], 44)]
        places = [part[:, self.axis] for part in points]
        if self.cells:
            places.append(self.cells[0][:: 1 + 2 * len(self.cells[0]) // count])
        x = np.unique(np.concatenate(places))
        return x, *scene.sample(scene.along(scene.worst, self.axis, x))

    def values(self, ax: Axes, output: int) -> None:
        scene, (x, f, g) = self.scene, self.samples
        names = scene.named("f", output), scene.named("G", output)
        ax.plot(x, f[:, output], color=ORANGE, linewidth=4, label=names[0], marker=_dots(f[:, output]), markersize=9)
        ax.plot(x, g[:, output], color=BLUE, linewidth=1.5, label=names[1], marker=_dots(g[:, output]), markersize=4)
        if scene.witness is not None:
            ax.axvline(scene.worst[self.axis], ymax=0.75, color=RED, linestyle=":", label="witness")
        self._keep_in_proportion(ax, output)
        self._finish(ax, "Function and network", "value")
        legend(ax)

    def _keep_in_proportion(self, ax: Axes, output: int) -> None:
        """Where f hardly moves along a slice, the axis would magnify a small error until G looked unlike f."""
        scene, (low, high) = self.scene, ax.get_ylim()
        if len(scene.free) > 1 and (lacking := scene.spans[output] / 4 - (high - low)) > 0:
            ax.set_ylim(low - lacking / 2, high + lacking / 2)

    def neurons(self, ax: Axes, output: int) -> None:
        scene, x = self.scene, self.samples[0]
        x = x[:: 1 + len(x) // 2000]
        if isinstance(scene.network, ShallowNetwork):
            self._terms(ax, x, scene.network, output)
        else:
            self._last_layer(ax, x)

    def _last_layer(self, ax: Axes, x: Array) -> None:
        """A deep network is no sum of its neurons. Those of its last layer are what it has made of the input."""
        scene = self.scene
        if not scene.layers:
            self._finish(ax, "0 neurons", "value")
            return
        rows, count = picked(length(scene.layers[-1]), _MOST_NEURONS)
        values = scene.entries(scene.layers[-1], rows, scene.along(scene.worst, self.axis, x))
        ax.plot(x, values.T, color=BLUE, linewidth=1.2, alpha=0.8)
        self._finish(ax, f"Last hidden layer: {count}", "value of each neuron")

    def _terms(self, ax: Axes, x: Array, whole: ShallowNetwork, output: int) -> None:
        scene, (network, count) = self.scene, some_neurons(whole, _MOST_NEURONS)
        terms = network.rows[0][output][:, None] * network.hidden(scene.along(scene.worst, self.axis, x))
        if steps := isinstance(network, Network):
            terms -= terms[:, :1]
        for term in terms:
            ax.plot(x, term, color=BLUE if term.sum() >= 0 else RED, linewidth=1.2, alpha=0.8)
        self._finish(
            ax,
            count + ", a curve for each" * (network.neurons > 1),
            "rise of each " * steps + f"term of {scene.named('G', output)}",
        )

    def error(self, ax: Axes, output: int) -> None:
        scene, (x, f, g) = self.scene, self.samples
        error = scene.errors(f, g)[:, output]
        width = 1.5 if scene.network.neurons < 100 else 0.5
        ax.plot(x, error, color=BLUE, linewidth=width, marker=_dots(error), label="error", zorder=3)
        if scene.band is not None:
            for sign, name in ((1, f"±{scene.band_name}"), (-1, None)):
                ax.axhline(
                    sign * scene.band[output], color="black", linestyle="--", linewidth=1.2, label=name, zorder=4
                )
        if self.cells:
            self._band(ax, self.cells[0], self.cells[1][:, output])
        if scene.witness is not None:
            at = np.searchsorted(x, scene.worst[self.axis])
            ax.plot(x[at], error[at], "X", color=RED, markersize=11, label="witness", zorder=5, clip_on=False)
        reach = np.fmax.reduce(np.abs(error), initial=0 if scene.band is None else scene.band[output])
        if 0 < reach < np.inf:
            ax.set_ylim(-1.1 * reach, 1.1 * reach)
        self._finish(ax, "Error", scene.difference(output))
        legend(ax)

    def _band(self, ax: Axes, edges: Array, upper: Array) -> None:
        """A cell's bound holds only where the cell meets the domain, so the band stops at the domain's edge."""
        scene = self.scene
        places = np.union1d(edges, self.samples[0]) if scene.domain.constraints else edges
        inside = scene.domain.seems_to_hold(scene.along(scene.worst, self.axis, places))
        cell = np.clip(np.searchsorted(edges, places[:-1], side="right") - 1, 0, len(upper) - 1)
        bound = np.repeat(np.where(inside[:-1] & inside[1:], upper[cell], np.nan), 2)
        ends, count = np.repeat(places, 2)[1:-1], len(np.unique(cell[np.isfinite(bound[::2])]))
        name = f"proved: {count:,} cell{'s' * (count != 1)}"
        ax.fill_between(ends, -bound, bound, color=SKY, alpha=0.4, lw=0, label=name, rasterized=len(ends) > 4000)
        if len(edges) <= _MOST_EDGES:
            at = np.isin(ends, edges)
            ax.vlines(ends[at], -bound[at], bound[at], color=GREY, linewidth=0.4, alpha=0.5)

    def _finish(self, ax: Axes, title: str, y: str) -> None:
        domain = self.scene.domain
        name = domain.names[self.axis]
        if len(self.scene.free) > 1:
            title += f" along {brief(name, 8)}"
        label(ax, title, name, y)
        if self.axis in self.scene.free:
            ax.set_xlim(view(domain.low[self.axis], domain.high[self.axis]))


def _dots(values: Array) -> str:
    """The marker for a curve: none, unless the domain meets the line in so few points that no stroke would show."""
    return "o" if np.isfinite(values).sum() < 4 else ""
