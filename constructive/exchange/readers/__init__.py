"""Read a trained model, as the graph of operations that it runs."""

from __future__ import annotations

import os
from pathlib import Path

from constructive.claims.approximant import Approximant
from constructive.errors import InputError
from constructive.exchange.readers.npz_reader import from_npz
from constructive.exchange.readers.objects import from_sklearn, from_torch
from constructive.exchange.readers.onnx_reader import from_onnx

__all__ = ["MODEL_SUFFIXES", "from_npz", "from_onnx", "from_sklearn", "from_torch", "read_model"]

_READERS = {".onnx": from_onnx, ".npz": from_npz}
MODEL_SUFFIXES = tuple(_READERS)


def read_model(path: str | os.PathLike[str]) -> Approximant:
    """The network in an .onnx or .npz file."""
    path = Path(path)
    if path.suffix.lower() not in _READERS:
        raise InputError(
            f"cannot read {path.name}: a model must be an .onnx or .npz file. Pickles (.pt, .pth, .pkl, .joblib)"
            " are never opened: load one that you trust yourself, and call from_torch or from_sklearn"
        )
    return _READERS[path.suffix.lower()](path)
