"""The builder of networks with several hidden layers."""

from constructive.builders.layers.builder import Layered, require_layers

__all__ = ["Layered", "require_layers"]
