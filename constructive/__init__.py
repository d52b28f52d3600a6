"""Certified approximation: a formula and an ε go in; a network and a proof that it is within ε come out."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from constructive.api import approximate, verify
    from constructive.certificate import Certificate, load
    from constructive.domain import Domain
    from constructive.enclosure import Enclosure
    from constructive.errors import InputError, NotReached
    from constructive.learn import RBFClassifier as RBFClassifier
    from constructive.learn import RBFRegressor as RBFRegressor
    from constructive.network import Network, RBFNetwork
    from constructive.norms import inf_norm, rms_norm, sup_norm
    from constructive.theory import best_polynomial
    from constructive.verdict import Verdict

__version__ = "0.1.0"

# The estimators are left out, so that `import *` works without scikit-learn.
__all__ = [
    "Certificate",
    "Domain",
    "Enclosure",
    "InputError",
    "Network",
    "NotReached",
    "RBFNetwork",
    "Verdict",
    "approximate",
    "best_polynomial",
    "inf_norm",
    "load",
    "rms_norm",
    "sup_norm",
    "verify",
]

# A module is imported when one of its names is first used.
_HOMES = {
    "api": ("approximate", "verify"),
    "certificate": ("Certificate", "load"),
    "domain": ("Domain",),
    "enclosure": ("Enclosure",),
    "errors": ("InputError", "NotReached"),
    "exchange": (),
    "learn": ("RBFClassifier", "RBFRegressor"),
    "network": ("Network", "RBFNetwork"),
    "norms": ("inf_norm", "rms_norm", "sup_norm"),
    "plot": (),
    "theory": ("best_polynomial",),
    "verdict": ("Verdict",),
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name == home or name in names:
                module = importlib.import_module(f"{__name__}.{home}")
                return globals().setdefault(name, module if name == home else getattr(module, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__} - {"TYPE_CHECKING", "importlib"})
