"""Pictures of certificates and verdicts, in Matplotlib. See docs/pictures.md."""

from constructive.plot.counts import convergence
from constructive.plot.figure import plot
from constructive.plot.saving import require_format, save

__all__ = ["convergence", "plot", "require_format", "save"]
