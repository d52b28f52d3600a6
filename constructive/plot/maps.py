"""Panels over a domain in two variables."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from constructive.claims.network import Array, Network, RBFNetwork, ShallowNetwork
from constructive.formula.vectors import length, stack
from constructive.plot.scene import Scene, picked, some_neurons
from constructive.plot.style import BLUE, GREY, OUTSIDE, RED, SKY, colour_key, label, view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIDE = 200  # samples
_MOST_NEURONS = 150
_MOST_CURVES = 48
_MOST_ARROWS = 20


@dataclass(frozen=True, eq=False)
class Plane:
    """The scene's two free variables."""

    scene: Scene

    @property
    def box(self) -> Array:
        """The lower corner and the upper."""
        return np.array([self.scene.domain.low, self.scene.domain.high])[:, self.scene.free]

    @functools.cached_property
    def mesh(self) -> tuple[list[Array], Array]:
        """The places on each axis, and the points, with the first axis running fastest."""
        scene = self.scene
        side = max(16, math.isqrt(scene.affordable(_SIDE**2)))
        places = [np.linspace(low, high, side) for low, high in self.box.T]
        points = np.tile(scene.worst, (side * side, 1))
        points[:, scene.free] = np.stack(np.meshgrid(*places), axis=-1).reshape(-1, 2)
        return places, points

    @functools.cached_property
    def samples(self) -> tuple[Array, Array]:
        return self.scene.sample(self.mesh[1])

    def function(self, ax: Axes, output: int) -> None:
        self._values(ax, output, 0, f"Function {self.scene.named('f', output)}")

    def network(self, ax: Axes, output: int) -> None:
        self._values(ax, output, 1, f"Network {self.scene.named('G', output)}")

    def _values(self, ax: Axes, output: int, which: int, title: str) -> None:
        """f and G share one scale of colours."""
        both = np.array(self.samples)[:, :, output]
        low, high = np.nan_to_num([np.fmin.reduce(both, axis=None), np.fmax.reduce(both, axis=None)])
        colour_key(ax, self._image(ax, both[which], cmap="viridis", vmin=low, vmax=high), "")
        self._finish(ax, title)

    def error(self, ax: Axes, output: int) -> None:
        scene, (f, g) = self.scene, self.samples
        error = scene.errors(f, g)[:, output]
        seen = np.fmax.reduce(np.abs(error), initial=0)
        reach = (seen or 1) if scene.band is None else scene.band[output]
        image = self._image(ax, error, cmap="RdBu_r", vmin=-reach, vmax=reach)
        bar = colour_key(ax, image, scene.difference(output), extend="both" if seen > reach else "neither")
        if scene.band is not None:
            bar.set_ticks([-reach, 0, reach], labels=[f"−{scene.band_name}", "0", scene.band_name])
        if scene.badness(scene.worst[None])[0].argmax() != output and scene.witness is None:
            self._finish(ax, "Error")  # the worst point is another output's
            return
        marker = "o" if scene.witness is None else "X"
        ax.plot(*scene.worst[scene.free], marker, color="black", mec="white", ms=11, clip_on=False, zorder=5)
        self._finish(ax, "Error; ● worst found" if scene.witness is None else "Error; ✖ witness")

    def neurons(self, ax: Axes) -> None:
        whole = self.scene.network
        if not isinstance(whole, ShallowNetwork):
            count, shown = self._zero_curves(ax), "argument = 0; first layer dashed"
        else:
            network, count = some_neurons(whole, _MOST_NEURONS)
            if isinstance(network, Network):
                self._directions(ax, network)
            else:
                self._ellipses(ax, network)
            shown = "lines w·x + θ = 0, arrows w" if isinstance(network, Network) else "centres and widths"
        self._shade_outside(ax)
        self._finish(ax, f"{count}:\n{shown}")

    def _zero_curves(self, ax: Axes) -> str:
        """Where each neuron of a deep network has the argument 0: a line in the first layer, and bent after it."""
        scene, ((x, y), points) = self.scene, self.mesh
        rows, count = picked(scene.network.neurons, _MOST_CURVES)
        if not len(rows):
            return count
        arguments = scene.entries(stack(layer.args[0] for layer in scene.layers), rows, points)
        for row, values in zip(rows, arguments, strict=True):
            if (values < 0).any() and (values > 0).any():
                colour, style = (GREY, "dashed") if row < length(scene.layers[0]) else (BLUE, "solid")
                ax.contour(x, y, values.reshape(len(y), len(x)), [0], colors=colour, linestyles=style, linewidths=0.9)
        return count

    def _directions(self, ax: Axes, network: Network) -> None:
        """Each neuron's middle line, and an arrow across it; if the line misses the box, at the border."""
        from matplotlib.collections import LineCollection

        domain, (low, high) = self.scene.domain, self.box
        # In the unit square, which is drawn square, so that the arrows look perpendicular.
        slopes = network.weights[:, self.scene.free] * (high - low)
        sizes = np.hypot(*slopes.T)
        middles = network.arguments((domain.low / 2 + domain.high / 2)[None])[:, 0]
        normals, distances = (slopes / sizes[:, None])[sizes > 0], (-middles / sizes)[sizes > 0]
        feet = 0.5 + np.clip(distances, -2, 2)[:, None] * normals
        tangents = normals[:, ::-1] * [-1, 1]
        lines = np.stack([feet - tangents, feet + tangents], axis=1)
        ax.add_collection(LineCollection(list(low + lines * (high - low)), color=BLUE, linewidth=0.8, alpha=0.6))
        step = 1 + len(feet) // _MOST_ARROWS
        if len(feet):
            places = low + np.clip(feet[::step], 0.06, 0.94) * (high - low)
            ax.quiver(*places.T, *normals[::step].T, color=RED, pivot="middle", scale=9, width=0.009, zorder=3)

    def _ellipses(self, ax: Axes, network: RBFNetwork) -> None:
        angles = np.linspace(0, 2 * np.pi, 100)
        centres, widths = network.centres[:, self.scene.free], network.widths[:, self.scene.free]
        for (x, y), (a, b) in zip(centres, widths, strict=True):
            ax.plot(x + a * np.cos(angles), y + b * np.sin(angles), color=BLUE, linewidth=0.8, alpha=0.7)
        ax.plot(*centres.T, "o", color=RED, markersize=4)

    def cells(self, ax: Axes) -> None:
        from matplotlib.collections import PolyCollection
        from matplotlib.colors import LinearSegmentedColormap

        scene, grid = self.scene, self.scene.grid
        if grid is None or scene.eps is None:
            text = "too many cells, or\nnone in float64" if scene.status == "proved" else "nothing is proved"
            if scene.rtol is not None:
                text = "not drawn for a\nrelative tolerance"
            ax.text(0.5, 0.5, text, ha="center", va="center", color=GREY, transform=ax.transAxes)
            self._finish(ax, "The proof's cells")
            return
        shares = (grid.upper / scene.eps).max(axis=1)
        # Where two cells overlap along a kink only the larger bound is sure, so that one is painted last.
        order = np.argsort(shares)[np.count_nonzero(shares < 0) :]
        (x0, y0), (x1, y1) = (corner[order][:, scene.free].T for corner in (grid.low, grid.high))
        corners = np.transpose([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], (2, 0, 1))
        many, pale = len(order) > 1000, LinearSegmentedColormap.from_list("pale", ["white", SKY])
        boxes = PolyCollection(list(corners), array=shares[order], cmap=pale, edgecolor="black", rasterized=many)
        boxes.set(clim=(0, 1), linewidth=0.15 if many else 0.5)
        ax.add_collection(boxes)
        colour_key(ax, boxes, "proved bound / ε")
        self._shade_outside(ax)
        self._finish(ax, f"The proof's {len(order):,} cell{'s' * (len(order) > 1)}")

    def _image(self, ax: Axes, values: Array, **colours: Any) -> Any:
        x, y = self.mesh[0]
        ax.set_facecolor(OUTSIDE)
        return ax.pcolormesh(x, y, values.reshape(len(y), len(x)), shading="nearest", rasterized=True, **colours)

    def _shade_outside(self, ax: Axes) -> None:
        (x, y), points = self.mesh
        outside = ~self.scene.domain.seems_to_hold(points).reshape(len(y), len(x))
        if outside.any():
            ax.contourf(x, y, outside * 1.0, levels=[0.5, 1.5], colors=OUTSIDE, zorder=2.5)

    def _finish(self, ax: Axes, title: str) -> None:
        label(ax, title, *(self.scene.domain.names[axis] for axis in self.scene.free))
        ax.set(xlim=view(*self.box[:, 0]), ylim=view(*self.box[:, 1]), box_aspect=1)
