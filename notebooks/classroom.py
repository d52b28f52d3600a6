"""The sliders, and the checks of the exercises, that the notebooks share."""

from __future__ import annotations

import base64
import inspect
import io
from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets
from matplotlib import pyplot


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
        super().__init__([controls, self.image])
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
        """With a still picture, for readers who do not run the notebook."""
        still = {"image/png": base64.b64encode(self.image.value).decode(), "text/plain": "<Sliders and a picture>"}
        return super()._repr_mimebundle_(**options) | still


def check(answer: Any, is_right: Callable[[Any], object], hint: str) -> None:
    """Say whether an exercise's answer is right. None is no answer yet. Never stop the notebook."""
    if answer is None:
        print("Not answered yet: replace None in the cell above, and run both cells.")
        return
    try:
        print("✓ Right." if is_right(answer) else f"✗ Not yet. {hint}")
    except Exception as error:
        print(f"✗ Not yet: the answer could not be used. {type(error).__name__}: {error}")
