"""The stored tensors of an ONNX model, in the model's file or in a data file of its folder."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from constructive import limits

_TYPES = {1: "float32", 6: "int32", 7: "int64", 9: "bool", 11: "float64"}  # by their numbers in TensorProto.DataType


def type_name(number: int) -> str:
    """NumPy's name for a type of ONNX that can be read."""
    import onnx

    if number not in _TYPES:
        name = onnx.TensorProto.DataType.Name(number).lower()
        raise ValueError(f"it has the type {name}: only float32 and float64 models can be read, and no quantised ones")
    return _TYPES[number]


def stored_array(tensor: Any, folder: Path | None) -> NDArray[Any]:
    """A TensorProto's values. `folder` is that of the model's file, if it came from one."""
    import onnx

    dtype, shape = np.dtype(type_name(tensor.data_type)), tuple(tensor.dims)
    if min(shape, default=0) < 0 or tensor.HasField("segment"):
        raise ValueError("a constant of it is damaged")
    if math.prod(shape) > limits.WEIGHTS:
        raise ValueError(f"a constant of it is past the limit of {limits.WEIGHTS:,} weights")
    if tensor.data_location != onnx.TensorProto.EXTERNAL:
        return onnx.numpy_helper.to_array(tensor)
    facts = {entry.key: entry.value for entry in tensor.external_data}
    data = _external_bytes(facts, math.prod(shape) * dtype.itemsize, folder)
    return np.frombuffer(data, dtype.newbyteorder("<")).reshape(shape)


def _external_bytes(facts: dict[str, str], size: int, folder: Path | None) -> bytes:
    location = facts.get("location", "")
    name = f"the data file {location[:200]!r}"
    if folder is None:
        raise ValueError(f"its weights are in {name}: give the model's path, so that its folder is known")
    root, path = os.path.realpath(folder), Path(os.path.realpath(folder / location))
    if Path(location).anchor or ".." in Path(location).parts or not path.is_relative_to(root):
        raise ValueError(f"{name} is not named from within the model's folder, or leads out of it")
    offset, length = int(facts.get("offset", 0)), int(facts.get("length", size))
    try:
        # A pipe is no file, and opening one could wait for ever.
        if not path.is_file():
            raise ValueError(f"{name} is missing: it belongs in the model's folder")
        if length != size or not 0 <= offset <= path.stat().st_size - size:
            raise ValueError(f"{name} does not hold {size:,} bytes of weights at the stated offset and length")
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(size)
    except OSError as error:
        raise ValueError(f"cannot read {name}: {error.strerror}") from None
