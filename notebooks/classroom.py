"""The sliders that the notebooks share."""

from __future__ import annotations

import base64
import inspect
import io
import secrets
from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets
from IPython.display import display
from matplotlib import pyplot

# A widget dies with its kernel, and JupyterLab then leaves bare text in its place: "Error displaying widget".
# This style hides that text. The picture in turn is hidden by a style inside the widget, so only while that lives.
_STILL = """
<style>
.jp-OutputArea-child:has(+ .jp-OutputArea-child .{name}) .jp-OutputArea-output:not(:has(*)) {{ display: none }}
</style>
<div class="{name}"><em>Run the cells to get the sliders back.</em><br><img src="data:image/png;base64,{picture}"></div>
"""


class Sliders(ipywidgets.VBox):
    """A slider for each argument of `draw`, above the picture that it makes with pyplot.

    Each keyword lists the values of one argument, and its slider starts at the argument's default.
    """

    def __init__(self, draw: Callable[..., object], **choices: Iterable[Any]) -> None:
        defaults = inspect.signature(draw).parameters
        self.draw = draw
        self.sliders = {
            name: ipywidgets.SelectionSlider(
                options=list(values),
                value=defaults[name].default,
                description=name,
                style={"description_width": "initial"},
            )
            for name, values in choices.items()
        }
        self.image = ipywidgets.Image(value=self.picture(), layout={"max_width": "100%", "align_self": "flex-start"})
        self.problem = ipywidgets.Label()
        controls = ipywidgets.HBox([*self.sliders.values(), self.problem], layout={"flex_flow": "row wrap"})
        self.still_name = f"still-{secrets.token_hex(8)}"
        hide_still = ipywidgets.HTML(
            f"<style>.{self.still_name} {{ display: none }}</style>", layout={"display": "none"}
        )
        super().__init__([controls, self.image, hide_still])
        for slider in self.sliders.values():
            slider.observe(self._redraw, "value")

    def picture(self) -> bytes:
        """The PNG for the sliders' present values."""
        data = io.BytesIO()
        try:
            self.draw(**{name: slider.value for name, slider in self.sliders.items()})
            pyplot.savefig(data, format="png")
        finally:
            pyplot.close()
        return data.getvalue()

    def _redraw(self, change: object) -> None:
        try:
            self.image.value, self.problem.value = self.picture(), ""
        except Exception as error:  # Jupyter would hide it in a log, and leave the old picture standing
            self.image.value, self.problem.value = b"", f"{type(error).__name__}: {error}"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return super()._repr_mimebundle_(**options) | {"text/plain": ""}

    def _ipython_display_(self) -> None:
        """The widget, and a still picture that takes its place in a notebook that is saved and opened again."""
        display(self._repr_mimebundle_(), raw=True)
        picture = base64.b64encode(self.image.value).decode()
        still = _STILL.format(name=self.still_name, picture=picture)
        display({"text/html": still, "image/png": picture, "text/plain": "<A picture>"}, raw=True)
