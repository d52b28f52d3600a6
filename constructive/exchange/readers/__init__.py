"""Read a trained model, as the graph of operations that it runs.

Each reader runs its model on the tensors of `tensors`, by the arithmetic of `operations`.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.errors import InputError
from constructive.exchange.readers.npz_reader import from_npz
from constructive.exchange.readers.onnx_reader import from_onnx
from constructive.exchange.readers.sklearn_reader import from_sklearn
from constructive.exchange.readers.torch_reader import from_torch
from constructive.runtime.models import library_of

__all__ = ["MODEL_SUFFIXES", "from_npz", "from_onnx", "from_sklearn", "from_torch", "read_model"]

_READERS = {".onnx": from_onnx, ".npz": from_npz}
MODEL_SUFFIXES = tuple(_READERS)
_ZIP = b"PK"  # how an archive begins, and no ONNX model does


def read_model(model: Any, inputs: int | None = None, precision: Arithmetic | None = None) -> Approximant:
    """The network in an .onnx or .npz file or its bytes, an ONNX model, a PyTorch module or a scikit-learn model.

    `inputs` is their number, which only a PyTorch module does not state. For `precision`, see `from_torch`.
    """
    if isinstance(model, str | os.PathLike):
        path = Path(model)
        if path.suffix.lower() not in _READERS:
            raise InputError(
                f"cannot read {path.name}: a model must be an .onnx or .npz file. Pickles (.pt, .pth, .pkl, .joblib)"
                " are never opened: load one that you trust yourself, and give the model"
            )
        return _READERS[path.suffix.lower()](path)
    if isinstance(model, bytes):
        return from_npz(model) if model.startswith(_ZIP) else from_onnx(model)
    match library_of(model):
        case "onnx":
            return from_onnx(model)
        case "torch":
            return from_torch(model, inputs, precision)
        case "sklearn":
            return from_sklearn(model)
    raise InputError(
        "give a network, a certificate, a path, an ONNX model, a PyTorch module or a scikit-learn model,"
        f" not {type(model).__name__}"
    )
