"""Certified approximation: a formula and an ε go in; a network and a proof that it is within ε come out."""

from constructive.domain import Domain
from constructive.errors import InputError, NotReached
from constructive.network import Network, RBFNetwork

__all__ = ["Domain", "InputError", "Network", "NotReached", "RBFNetwork"]
