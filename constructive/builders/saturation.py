"""When to stop adding units, because their rounding grows about as fast as the error falls."""

from __future__ import annotations

from constructive.builders.marquardt import Fit
from constructive.builders.minimax import worst
from constructive.builders.refine import Refiner

# All tuned. They affect speed and size, never the truth of a bound.
_FACTOR, _MORE = 1.3, 4  # a layer is much larger than another with so many times the units, and so many more
_AHEAD = 3  # such enlargements over which the progress is extrapolated


class Saturation:
    """Watches the ever larger fits of one search."""

    def __init__(self, refiner: Refiner) -> None:
        self._refiner = refiner
        self._seen: list[tuple[int, float]] = []  # the size, and error plus rounding, of each fit that was held back

    def is_reached(self, fit: Fit) -> bool:
        """Whether rounding holds the fit back, and the gain since a much smaller one gives no hope of the tolerance."""
        if not self._refiner.is_held_back(fit):
            return False
        total = worst(fit) + self._refiner.rounding
        gains = [total / before for size, before in self._seen if len(fit) >= _FACTOR * size + _MORE]
        self._seen.append((len(fit), total))
        return any(total * gain**_AHEAD > 1 for gain in gains)
