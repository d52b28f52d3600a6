"""Certified approximation: a formula and an ε go in; a network and a proof that it is within ε come out."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from constructive.api.building import approximate
    from constructive.api.certificate import Certificate, load
    from constructive.api.enclosure import Enclosure, Extremum
    from constructive.api.norms import inf_norm, maximum, minimum, rms_norm, sup_norm
    from constructive.api.proving import prove
    from constructive.api.verdict import Verdict
    from constructive.api.verification import verify
    from constructive.claims.domain import Domain
    from constructive.claims.network import Network, RBFNetwork
    from constructive.errors import InputError, NotReached
    from constructive.learn import RBFClassifier as RBFClassifier
    from constructive.learn import RBFRegressor as RBFRegressor
    from constructive.theory import best_polynomial

__version__ = "0.2.0"

# The estimators are left out, so that `import *` works without scikit-learn.
__all__ = [
    "Certificate",
    "Domain",
    "Enclosure",
    "Extremum",
    "InputError",
    "Network",
    "NotReached",
    "RBFNetwork",
    "Verdict",
    "approximate",
    "best_polynomial",
    "inf_norm",
    "load",
    "maximum",
    "minimum",
    "prove",
    "rms_norm",
    "sup_norm",
    "verify",
]

# A module is imported when one of its names is first used.
_HOMES = {
    "api.building": ("approximate",),
    "api.proving": ("prove",),
    "api.verification": ("verify",),
    "api.certificate": ("Certificate", "load"),
    "claims.domain": ("Domain",),
    "api.enclosure": ("Enclosure", "Extremum"),
    "errors": ("InputError", "NotReached"),
    "exchange": (),
    "learn": ("RBFClassifier", "RBFRegressor"),
    "claims.network": ("Network", "RBFNetwork"),
    "api.norms": ("inf_norm", "maximum", "minimum", "rms_norm", "sup_norm"),
    "plot": (),
    "theory": ("best_polynomial",),
    "api.verdict": ("Verdict",),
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
