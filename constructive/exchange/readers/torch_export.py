"""Get a PyTorch module's graph from `torch.export`, and refuse a module that does more than its graph says."""

from __future__ import annotations

import contextlib
import copy
import io
import logging
import pickle
import random
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from constructive import limits
from constructive.errors import InputError
from constructive.runtime.display import harmless, shortened

_EXAMPLE_BATCH = 101  # the export holds for any size from 2; PyTorch singles out 0 and 1
# Each trial has a number of points, a reach from 0 for their values, and whether gradients are enabled.
_TRIALS = [(batch, 1.0, with_gradients) for batch in (1, 2, 7) for with_gradients in (False, True)]
_TRIALS += [(7, sign * reach, False) for reach in (1e-3, 10, 1e3, 1e6) for sign in (1, -1)]
_TRIAL_ULPS = 64  # of the largest output, by which a module may differ from its graph


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """An export warns, logs and prints its graph when it fails. The InputError says what matters."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(level)


def first_stored(module: Any) -> Any:
    """The module's first tensor of floats, or one of the default type. Raise InputError unless all are plain."""
    import torch

    stored = dict(module.named_parameters()) | dict(module.named_buffers())
    for part in module.modules():
        if ".quantized" in type(part).__module__:
            raise InputError(f"the module has a quantised {type(part).__name__}: give the float32 module")
    for name, tensor in stored.items():
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
            raise InputError(f"cannot take the module's {name}: it is no plain tensor, but {type(tensor).__name__}")
        if tensor.is_meta or tensor.layout != torch.strided:
            raise InputError(f"cannot take the module's {name}: it does not hold dense numbers")
    if (count := sum(tensor.numel() for tensor in stored.values())) > limits.WEIGHTS:
        raise InputError(f"the module has {count:,} weights, more than the limit of {limits.WEIGHTS:,}")
    return next((tensor for tensor in stored.values() if tensor.is_floating_point()), torch.zeros(()))


def example_for(module: Any, inputs: int, types: Sequence[Any], device: Any) -> Any:
    """A batch of the first of these types on which the module runs."""
    import torch

    for dtype in types:
        example = torch.zeros(_EXAMPLE_BATCH, inputs, dtype=dtype, device=device)
        try:
            _copied(module)(example.clone())
        except Exception as error:  # the module's own code runs, and may raise anything
            cause = _cause(error)
        else:
            return example
    raise InputError(f"the module does not run on points with {inputs} inputs, one for each variable ({cause})")


def exported(module: Any, example: Any) -> Any:
    """The module's graph for a batch of any size, with no operation in place."""
    import torch

    try:
        # Within a Sequential, the module is called as a user calls it, with its hooks.
        caller = torch.nn.Sequential(_copied(module))
        shapes = ({0: torch.export.Dim("points")},)
        program = torch.export.export(caller, (example,), dynamic_shapes=shapes, strict=False)
    except Exception as error:
        raise InputError(
            f"PyTorch cannot export the module for any number of points ({_cause(error)}). It must not branch on its"
            " values or on the number of points, or write to a parameter's .data. For len(x), write x.shape[0]"
        ) from error
    calls = [node for node in program.graph.nodes if hasattr(node.target, "_schema")]
    for node in calls:
        given = dict(zip((a.name for a in node.target._schema.arguments), node.args, strict=False)) | node.kwargs
        if (given.get("train") or given.get("training")) and given.get("p") != 0:
            raise InputError(f"cannot take {origin(node)} in training mode: call .eval() first")
    return program.run_decompositions({}) if any(node.target._schema.is_mutable for node in calls) else program


def require_agreement(module: Any, program: Any, example: Any) -> None:
    """Run the module beside its graph, since an export freezes whatever Python does outside PyTorch's operations.

    This is a test and no proof: it finds branches on the batch or on gradients, random numbers and changing state.
    The points have many sizes and both signs, since a step that the export lost may act only on some, as a clamp does.
    """
    import torch

    twin, state, generators = _copied(module), module.state_dict(), _random_state()
    stored = program.state_dict | program.constants
    draws = torch.Generator().manual_seed(0)
    for batch, reach, with_gradients in _TRIALS:
        x = reach * torch.rand(batch, example.shape[1], generator=draws).to(example)
        sources = [stored[spec.target] if spec.target else x.clone() for spec in program.graph_signature.input_specs]
        place = f"on a batch of {batch} between 0 and {reach:g}{', with gradients enabled' if with_gradients else ''}"
        try:
            with torch.set_grad_enabled(with_gradients):
                (found,) = torch.utils._pytree.tree_leaves(twin(x))
            expected = program.graph_module(*sources)[-1]
        except Exception as error:
            if with_gradients or batch == 1 or reach != 1:
                continue  # a call that fails gives no wrong value
            raise InputError(f"the module fails {place} ({_cause(error)})") from error
        if not _agree(found.detach(), expected):
            raise InputError(
                f"the module computes something else than its exported graph {place}. It must not branch on the"
                " number of points, on gradients or on being exported, draw random numbers, or change itself when"
                " it is called"
            )
    if _random_state() != generators:
        raise InputError("the module draws random numbers when it is called")
    for name, tensor in twin.state_dict().items():
        if isinstance(tensor, torch.Tensor) and not _agree(tensor, state.get(name), ulps=0):
            raise InputError(f"the module changes its {name} when it is called")


def _agree(found: Any, expected: Any, ulps: int = _TRIAL_ULPS) -> bool:
    import torch

    if expected is None or found.numel() != expected.numel() or found.dtype != expected.dtype:
        return False
    tolerance = 0.0
    if ulps and found.numel():
        tolerance = ulps * torch.finfo(found.dtype).eps * float(expected.nan_to_num(0, 0, 0).abs().max())
    return torch.allclose(found.flatten(), expected.flatten(), rtol=0, atol=tolerance, equal_nan=True)


def _random_state() -> bytes:
    """The state of Python's and NumPy's global generators, in a form that compares."""
    return pickle.dumps((random.getstate(), np.random.get_state()))


def _copied(module: Any) -> Any:
    """A copy that a call or an export may change."""
    import torch

    # `deepcopy` refuses a tensor that was computed from parameters, as `weight_norm` keeps one.
    kept = [x for part in module.modules() for x in vars(part).values() if isinstance(x, torch.Tensor)]
    return copy.deepcopy(module, {id(x): x.detach().clone() for x in kept})


def _cause(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {harmless(shortened(first_line, 300))}"


def origin(node: Any) -> str:
    """The operation and the layer that it is in, for a message."""
    path, kind = list(node.meta.get("nn_module_stack", {"": ("", "")}).values())[-1]
    layer = path.partition(".")[2]
    return harmless(operation(node) + (f" in layer {layer} ({str(kind).rpartition('.')[2]})" if layer else ""))


def operation(node: Any) -> str:
    return getattr(node.target, "overloadpacket", node.target).__name__
