"""Read a PyTorch module through `torch.export`, by running the exported graph on tensors of graph values."""

from __future__ import annotations

import contextlib
import copy
import io
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from constructive import limits
from constructive.claims.approximant import Approximant
from constructive.claims.deep_network import require_inputs
from constructive.errors import InputError
from constructive.exchange.readers import tensors
from constructive.exchange.readers.tensors import ANY_BATCH, Data, Reading
from constructive.exchange.readers.torch_operators import OPERATORS, RESHAPES
from constructive.runtime.display import harmless, shortened
from constructive.runtime.extras import require

_EXAMPLE_BATCH = 101  # the export holds for any size; PyTorch would single out 0 and 1


def from_torch(module: Any, inputs: int | None = None) -> Approximant:
    """The network that a module computes from a tensor of shape (points, inputs). The module is left as it is.

    By default, the number of inputs is that of its first Linear layer.
    """
    torch = require("torch", "torch")
    if not isinstance(module, torch.nn.Module):
        raise InputError(f"give a torch.nn.Module, not {type(module).__name__}")
    if isinstance(module, torch.jit.ScriptModule):
        raise InputError("a TorchScript module cannot be read: give the module that it was made from, or an ONNX file")
    names = getattr(module, "input_names", None)
    inputs = len(names) if names else _first_width(module) if inputs is None else inputs
    require_inputs(inputs)
    reading = Reading()
    with _quietly(), torch.no_grad(), torch.random.fork_rng(devices=[]), np.errstate(all="ignore"):
        program = _exported(module, _example(module, inputs))
        output = _run(program, tensors.points(inputs, reading))
    return tensors.network_from(output, inputs).named(names)


def _first_width(module: Any) -> int:
    for part in module.modules():
        if hasattr(part, "in_features"):
            return part.in_features
    raise InputError("the module does not state its number of inputs: give the domain, or inputs= to from_torch")


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """An export warns, logs and prints its graph when it fails. The InputError says what matters."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(level)


def _example(module: Any, inputs: int) -> Any:
    """A batch of the type that the module's parameters have."""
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
    like = next((tensor for tensor in stored.values() if tensor.is_floating_point()), torch.zeros(()))
    return torch.zeros(_EXAMPLE_BATCH, inputs, dtype=like.dtype, device=like.device)


def _exported(module: Any, example: Any) -> Any:
    """The module's graph for a batch of any size, with no operation in place."""
    import torch

    try:
        # Within a Sequential, the module is called as a user calls it, with its hooks.
        caller = torch.nn.Sequential(_copied(module))
        shapes = ({0: torch.export.Dim("points")},)
        program = torch.export.export(caller, (example,), dynamic_shapes=shapes, strict=False)
    except Exception as error:  # the module's own code runs, and may raise anything
        cause = harmless(shortened(str(error).strip().partition("\n")[0], 300))
        raise InputError(
            f"PyTorch cannot export the module for any number of points with {example.shape[1]} inputs"
            f" ({type(error).__name__}: {cause}). It must take one tensor of shape (points, {example.shape[1]}),"
            " and must not branch on its values or on the number of points"
        ) from error
    calls = [node for node in program.graph.nodes if hasattr(node.target, "_schema")]
    for node in calls:
        given = dict(zip((a.name for a in node.target._schema.arguments), node.args, strict=False)) | node.kwargs
        if (given.get("train") or given.get("training")) and given.get("p") != 0:
            raise InputError(f"cannot take {_origin(node)} in training mode: call .eval() first")
    return program.run_decompositions({}) if any(node.target._schema.is_mutable for node in calls) else program


def _copied(module: Any) -> Any:
    """A copy whose attributes the export may set. It shares the parameters, which an export never writes to."""
    import torch

    copies = {id(parameter): parameter for parameter in module.parameters()}
    for part in module.modules():
        # `deepcopy` refuses a tensor that was computed from parameters, as `weight_norm` keeps one.
        copies |= {id(x): x.detach().clone() for x in vars(part).values() if isinstance(x, torch.Tensor)}
    return copy.deepcopy(module, copies)


def _origin(node: Any) -> str:
    """The operation and the layer that it is in, for a message."""
    path, kind = list(node.meta.get("nn_module_stack", {"": ("", "")}).values())[-1]
    layer = path.partition(".")[2]
    return harmless(_name(node) + (f" in layer {layer} ({str(kind).rpartition('.')[2]})" if layer else ""))


def _name(node: Any) -> str:
    return getattr(node.target, "overloadpacket", node.target).__name__


def _run(program: Any, points: Data) -> Any:
    """The graph's output. A node's value is Data, a constant tensor of PyTorch's, a size, or a list of them."""
    import torch

    signature, stored = program.graph_signature, program.state_dict | program.constants
    for spec in signature.output_specs:
        if spec.kind.name not in ("USER_OUTPUT", "USER_INPUT_MUTATION"):
            raise InputError(f"the module changes its {spec.target.partition('.')[2]} when it is called")
    if len(signature.user_outputs) != 1:
        raise InputError(f"the module must return one tensor, not {len(signature.user_outputs)}: concatenate them")
    sources = {spec.arg.name: stored[spec.target] if spec.target else points for spec in signature.input_specs}
    values: dict[str, Any] = {}
    for node in program.graph.nodes:
        try:
            if node.op == "placeholder":
                values[node.name] = sources[node.name]
            elif node.op == "call_function":
                args, options = torch.fx.node.map_arg((node.args, node.kwargs), lambda arg: values[arg.name])
                values[node.name] = _apply(node, args, options, points.reading)
            elif node.op == "get_attr":
                raise InputError("the module has a branch, a loop or a region with autocast, which cannot be read")
            if isinstance(values.get(node.name), Data):
                points.reading.passes_through(str(node.meta["val"].dtype).removeprefix("torch."))
        except InputError:
            raise
        except (ValueError, TypeError, IndexError, ArithmeticError, RuntimeError) as error:
            origin = "the module's input" if node.op == "placeholder" else _origin(node)
            raise InputError(f"cannot take {origin}: {error}") from None
    return values.get(signature.user_outputs[0])


def _apply(node: Any, args: Any, options: Any, reading: Reading) -> Any:
    import torch

    name, result = _name(node), node.meta.get("val")
    leaves: list[Any] = []
    torch.fx.node.map_aggregate((args, options), leaves.append)
    if name == "getitem":
        return args[0][args[1]]
    if isinstance(result, torch.SymInt):
        return _size(result)
    if name.startswith(("_assert", "sym_constrain")) or isinstance(result, torch.SymBool):
        return None  # a check, which gives no value
    if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()) and name not in OPERATORS:
        raise ValueError("it draws random numbers")
    by_batch = any(type(leaf) is int and tensors.grows_with_batch(leaf) for leaf in leaves)
    if not by_batch and not any(isinstance(leaf, Data) for leaf in leaves):
        # PyTorch works out what does not depend on the points, such as normalised weights, as it does in every call.
        reading.spend(result.numel() if isinstance(result, torch.Tensor) else 0)
        return node.target(*args, **options)
    args, options = torch.fx.node.map_aggregate((args, options), _as_array)
    if name in RESHAPES:
        value = RESHAPES[name](tuple(map(_size, result.shape)), reading, *args)
    elif name not in OPERATORS:
        raise ValueError("this operation cannot be read (docs/imports.md lists those that can)")
    elif by_batch and name not in ("slice", "narrow"):
        raise ValueError("it computes with the size of the batch")
    else:
        value = OPERATORS[name](*args, **options)
    return torch.tensor(value, dtype=result.dtype) if isinstance(value, np.ndarray) else value


def _size(size: Any) -> int:
    """A size in the exported graph, with ANY_BATCH for the number of points."""
    if isinstance(size, int):
        return size
    expression = size.node.expr
    factor, rest = expression.as_coeff_Mul()
    if not (expression.is_Integer or rest.is_Symbol):
        raise ValueError(tensors.MIXES_POINTS)
    return int(factor) * (ANY_BATCH if rest.is_Symbol else 1)


def _as_array(value: Any) -> Any:
    import torch

    if not isinstance(value, torch.Tensor):
        return value
    if value.is_complex():
        raise ValueError("it computes with complex numbers")
    return (value.double() if value.is_floating_point() else value).detach().cpu().numpy()
