"""What each operator in a graph of `torch.export` means. Arguments have the names and defaults of ATen's schemas."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from constructive.exchange.readers import activations, operations, tensors
from constructive.exchange.readers.operations import activate, add, multiply, subtract
from constructive.exchange.readers.tensors import Data, Reading, Shape, Tensor

_SELU = 1.6732632423543772, 1.0507009873554805  # alpha and scale


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if isinstance(bias, Data) or weight.ndim != 2:
        raise ValueError("its weights must be a stored matrix, and its bias a constant")
    return operations.linear(x, weight, 0.0 if bias is None else bias)


def _divide(a: Any, b: Any, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode:
        raise ValueError("it rounds to an integer")
    return operations.divide(a, b)


def _scaled(x: Any, alpha: float) -> Any:
    if alpha == 1:
        return x
    if not isinstance(x, Data):
        raise ValueError("it scales a constant by alpha: multiply it yourself")
    return multiply(x, alpha)


def _power(base: Any, exponent: Any, dtype: str) -> Tensor:
    """A power magnifies the rounding of a Python number to the result's type, which therefore is followed here."""
    reading = (exponent if isinstance(exponent, Data) else base).reading
    reading.passes_through(dtype)
    kind = np.dtype(dtype).type
    if isinstance(exponent, Data):
        reading.depends_on_type = True
        return operations.power(base if isinstance(base, Data) else np.asarray(base, kind).astype(float), exponent)
    result = operations.power(base, exponent)
    if (np.asarray(exponent, np.float32).astype(float) == exponent).all():
        return result
    reading.depends_on_type = True
    # PyTorch rounds the exponent for some entries and not for others. That moves y by up to |log y| < 89 units of
    # roundoff, and each activation is allowed 32.
    for _ in range(3 if kind is np.float32 else 0):
        result = activate(result, "1*t")
    return result


def _flip(x: Tensor, dims: Sequence[int]) -> Tensor:
    for dim in dims:
        x = tensors.take(x, np.arange(x.shape[tensors.feature_axis(x, dim)])[::-1], dim)
    return x


def _column_stack(parts: Sequence[Tensor]) -> Tensor:
    return tensors.concatenate([tensors.unsqueeze(x, [1]) if x.ndim == 1 else x for x in parts], 1)


def _batch_norm(operands: Sequence[Any], epsilon: float) -> Tensor:
    x, weight, bias, centre, variance = operands
    scale, bias = 1.0 if weight is None else weight, 0.0 if bias is None else bias
    return operations.batch_norm(x, scale, bias, centre, variance, epsilon)


def _reduction(
    operation: Callable[..., Tensor],
    x: Tensor,
    dim: Sequence[int] | None = None,
    keepdim: bool = False,
    dtype: Any = None,
) -> Tensor:
    return operation(x, dim or range(x.ndim), keepdim)


def _extreme(operation: Callable[..., Tensor], a: Tensor, b: Any = None) -> Tensor:
    """`torch.max` and `torch.min` compare two tensors, unless they are given an axis or nothing."""
    if b is None or isinstance(b, int):
        raise ValueError("it is read only between two tensors")
    return operation(a, b)


def _slice(x: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1) -> Tensor:
    return tensors.sliced(x, dim, slice(start, end, step))


def _narrow(x: Tensor, dim: int, start: int, length: int) -> Tensor:
    return _slice(_slice(x, dim, start), dim, 0, length)


def _split(x: Tensor, size: int | Sequence[int], dim: int = 0) -> list[Tensor]:
    whole = x.shape[tensors.feature_axis(x, dim)]
    sizes = [min(size, whole - start) for start in range(0, whole, size)] if isinstance(size, int) else size
    return tensors.split(x, sizes, dim)


def _unbind(x: Tensor, dim: int = 0) -> list[Tensor]:
    return [tensors.take(x, k, dim) for k in range(x.shape[tensors.feature_axis(x, dim)])]


def _index(x: Tensor, indices: Sequence[Any]) -> Tensor:
    given = [axis for axis, index in enumerate(indices) if index is not None]
    if len(given) != 1:
        raise ValueError("it is read only with indices along one axis")
    return tensors.take(x, operations.constant(indices[given[0]]), given[0])


def _slice_scatter(x: Tensor, new: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Tensor:
    """What `x[..., start:end:step] = new` makes of x."""
    if _slice(x, dim, start, end, step) is x:
        return new
    order = np.arange(x.shape[dim])
    order[start:end:step] = x.shape[dim] + np.arange(new.shape[dim])
    return tensors.take(tensors.concatenate([x, new], dim), order, dim)


def _select_scatter(x: Tensor, new: Tensor, dim: int, index: int) -> Tensor:
    start = range(x.shape[dim])[index]
    return _slice_scatter(x, tensors.unsqueeze(new, [dim]), dim, start, start + 1)


def _elu(x: Tensor, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Tensor:
    if input_scale != 1:
        raise ValueError("it scales its input")
    return activate(x, activations.elu(alpha, scale))


def _glu(x: Tensor, dim: int = -1) -> Tensor:
    values, gates = _split(x, x.shape[dim] // 2, dim)
    return multiply(values, activate(gates, "logistic"))


def _unchanged(x: Tensor, *args: Any, **options: Any) -> Tensor:
    """The reader itself looks at the type of each result, and at training mode."""
    return x


_PLAIN = activations.PLAIN | {name: f"{name}(t)" for name in ("expm1", "log1p", "log2", "log10")}
_PLAIN |= {"silu": activations.SILU, "hardsigmoid": activations.HARD_SIGMOID, "relu6": activations.clamp(0, 6)}
_PLAIN |= {"rsqrt": "1/sqrt(t)", "log_sigmoid": "min(0, t) - log1p(exp(-abs(t)))", "arctan": "atan"}
_PLAIN |= {"hardswish": activations.HARD_SWISH, "special_expit": "logistic", "special_erf": "erf"}

OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(activate, activation=formula) for name, formula in _PLAIN.items()},
    **dict.fromkeys(("alias", "clone", "contiguous", "detach", "to", "_to_copy", "type_as"), _unchanged),
    **dict.fromkeys(("dropout", "alpha_dropout", "feature_dropout"), _unchanged),
    **dict.fromkeys(("cat", "concat", "concatenate"), lambda parts, dim=0: tensors.concatenate(parts, dim)),
    **dict.fromkeys(("clamp", "clip"), lambda x, min=None, max=None: operations.clip(x, min, max)),
    **dict.fromkeys(("div", "divide", "true_divide"), _divide),
    **dict.fromkeys(("mul", "multiply"), multiply),
    **dict.fromkeys(("neg", "negative"), lambda x: multiply(x, -1)),
    **dict.fromkeys(("sub", "subtract"), lambda a, b, alpha=1: subtract(a, _scaled(b, alpha))),
    **dict.fromkeys(("matmul", "mm", "bmm", "mv"), operations.matmul),
    **dict.fromkeys(("split", "split_with_sizes"), _split),
    **dict.fromkeys(("t", "numpy_T"), tensors.transpose),
    "_native_batch_norm_legit_no_training": lambda *args: [_batch_norm(args[:5], args[6])],
    "add": lambda a, b, alpha=1: add(a, _scaled(b, alpha)),
    "addmm": lambda c, a, b, beta=1, alpha=1: operations.gemm(a, b, c, alpha, beta),
    "batch_norm": lambda *args: _batch_norm(args[:5], args[7]),
    "celu": lambda x, alpha=1.0: activate(x, activations.elu(alpha, width=alpha)),
    "chunk": lambda x, chunks, dim=0: _split(x, math.ceil(x.shape[dim] / chunks), dim),
    "clamp_max": operations.minimum,
    "clamp_min": operations.maximum,
    "column_stack": _column_stack,
    "elu": _elu,
    "flip": _flip,
    "gelu": lambda x, approximate="none": activate(x, activations.gelu(approximate)),
    "glu": _glu,
    "hardtanh": lambda x, min_val=-1, max_val=1: operations.clip(x, min_val, max_val),
    "hstack": lambda parts: tensors.concatenate(parts, 1),
    "index": _index,
    "index_select": lambda x, dim, index: tensors.take(x, np.atleast_1d(operations.constant(index)), dim),
    "leaky_relu": lambda x, negative_slope=0.01: operations.leaky_relu(x, negative_slope),
    "linear": _linear,
    "max": functools.partial(_extreme, operations.maximum),
    "maximum": operations.maximum,
    "mean": functools.partial(_reduction, operations.mean),
    "min": functools.partial(_extreme, operations.minimum),
    "minimum": operations.minimum,
    "mish": operations.mish,
    "mT": lambda x: tensors.swap_axes(x, -1, -2),
    "narrow": _narrow,
    "permute": tensors.transpose,
    "pow": _power,
    "prelu": lambda x, weight: operations.leaky_relu(x, tensors.reshape(weight, (-1,) + (1,) * (x.ndim - 2))),
    "rsub": lambda a, b, alpha=1: subtract(b, _scaled(a, alpha)),
    "select": lambda x, dim, index: tensors.take(x, index, dim),
    "select_scatter": _select_scatter,
    "selu": lambda x: _elu(x, *_SELU),
    "slice": _slice,
    "slice_scatter": _slice_scatter,
    "softplus": lambda x, beta=1, threshold=20: operations.softplus(x, beta, threshold),
    "square": lambda x: multiply(x, x),
    "stack": lambda parts, dim=0: tensors.stacked(parts, dim),
    "sum": functools.partial(_reduction, operations.total),
    "transpose": tensors.swap_axes,
    "unbind": _unbind,
}


def _reshape(shape: Shape, reading: Reading, x: Tensor, *args: Any) -> Tensor:
    if args and not isinstance(args[0], int | list | tuple | Tensor):
        raise ValueError("it reads the bits of one type as another")
    return tensors.reshape(x, shape)


def _filled(shape: Shape, reading: Reading, value: Any) -> Tensor:
    return tensors.expand(value if isinstance(value, Data) else np.asarray(value, float), shape, reading)


# The operators whose meaning follows from the shape of their result, which they get first.
RESHAPES: dict[str, Callable[..., Tensor]] = {
    **dict.fromkeys(("view", "view_as", "_unsafe_view", "reshape", "reshape_as"), _reshape),
    **dict.fromkeys(("flatten", "unflatten", "squeeze", "unsqueeze"), _reshape),
    **dict.fromkeys(("expand", "expand_as"), lambda shape, reading, x, *_: _filled(shape, reading, x)),
    **dict.fromkeys(("zeros", "zeros_like", "new_zeros"), lambda shape, reading, *_: _filled(shape, reading, 0)),
    **dict.fromkeys(("ones", "ones_like", "new_ones"), lambda shape, reading, *_: _filled(shape, reading, 1)),
    **dict.fromkeys(("fill", "full", "full_like"), lambda shape, reading, _, value: _filled(shape, reading, value)),
    "atleast_2d": _reshape,
    "copy": lambda shape, reading, _, new, *args: _filled(shape, reading, new),
}
