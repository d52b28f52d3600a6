"""Tell a trained model from other objects, without importing its library."""

from __future__ import annotations

import sys

_BASES = (("onnx", "onnx", "ModelProto"), ("torch", "torch.nn", "Module"), ("sklearn", "sklearn.base", "BaseEstimator"))


def library_of(given: object) -> str | None:
    """Whose model this is: "onnx", "torch", "sklearn" or None. A library that is not loaded has made none."""
    for library, module, base in _BASES:
        if isinstance(given, getattr(sys.modules.get(module), base, ())):
            return library
    return None
