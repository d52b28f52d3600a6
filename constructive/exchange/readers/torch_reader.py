"""Read a PyTorch module through `torch.export`, by running the exported graph on tensors of graph values."""

from __future__ import annotations

from typing import Any

import numpy as np

from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.deep_network import require_inputs
from constructive.errors import InputError
from constructive.exchange.readers import tensors, torch_export
from constructive.exchange.readers.tensors import ANY_BATCH, Data, Reading
from constructive.exchange.readers.torch_export import operation, origin
from constructive.exchange.readers.torch_operators import OPERATORS, RESHAPES
from constructive.runtime.extras import require


def from_torch(module: Any, inputs: int | None = None, precision: Arithmetic | None = None) -> Approximant:
    """The network that a module computes from a tensor of shape (points, inputs). The module is left as it is.

    By default, the number of inputs is that of its first Linear layer. `precision` is the type in which the network
    is to be judged: a module is refused if it would be another function in that type.
    """
    torch = require("torch", "torch")
    if not isinstance(module, torch.nn.Module):
        raise InputError(f"give a torch.nn.Module, not {type(module).__name__}")
    if isinstance(module, torch.jit.ScriptModule):
        raise InputError("a TorchScript module cannot be read: give the module that it was made from, or an ONNX file")
    names = module.input_names if hasattr(module, "claim") and hasattr(module, "input_names") else None
    inputs = len(names) if names else _first_width(module) if inputs is None else inputs
    require_inputs(inputs)
    like = torch_export.first_stored(module)
    # A module that takes either type of points is read in the less precise one, unless the caller has said which.
    preferred = {"float64": torch.float64, "exact": like.dtype}.get(precision or "", torch.float32)
    reading = Reading()
    with torch_export.quietly(), torch.no_grad(), torch.random.fork_rng(devices=[]), np.errstate(all="ignore"):
        example = torch_export.example_for(module, inputs, [preferred, like.dtype], like.device)
        # Points that a float64 module widens at once are not rounded by it. Each later type is noted as it is met.
        reading.types |= {"float32"} if example.dtype == like.dtype == torch.float32 else set()
        program = torch_export.exported(module, example)
        network = tensors.network_from(_run(program, tensors.points(inputs, reading)), inputs)
        torch_export.require_agreement(module, program, example)
    if reading.depends_on_type and precision not in (None, "exact", reading.arithmetic):
        conversion = ".float()" if precision == "float32" else ".double()"
        raise InputError(f"in {precision} the module would compute other constants: give module{conversion} instead")
    return network.named(names)


def _first_width(module: Any) -> int:
    for part in module.modules():
        if hasattr(part, "in_features"):
            return part.in_features
    raise InputError("the module does not state its number of inputs: give the domain, or inputs= to from_torch")


def _run(program: Any, points: Data) -> Any:
    """The graph's output. A node's value is Data, a constant tensor of PyTorch's, a size, or a list of them."""
    import torch

    signature, stored = program.graph_signature, program.state_dict | program.constants
    for spec in signature.output_specs:
        if spec.kind.name not in ("USER_OUTPUT", "USER_INPUT_MUTATION"):
            name = spec.target.partition(".")[2]
            raise InputError(f"the module changes its {name} when it is called: call .eval() first")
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
            if node.op == "call_function" and isinstance(values.get(node.name), Data):
                points.reading.passes_through(_type_of(node))
        except InputError:
            raise
        except (ValueError, TypeError, IndexError, ArithmeticError, RuntimeError) as error:
            raise InputError(f"cannot take {origin(node)}: {error}") from None
    return values.get(signature.user_outputs[0])


def _apply(node: Any, args: Any, options: Any, reading: Reading) -> Any:
    import torch

    name, result = operation(node), node.meta.get("val")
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
        reading.depends_on_type |= _rounds(node)
        return node.target(*args, **options)
    args, options = torch.fx.node.map_aggregate((args, options), _as_array)
    if (library := getattr(node.target, "namespace", "aten")) != "aten":
        raise ValueError(f"it is the custom operator {library}::{name}, whose code cannot be read")
    if name in RESHAPES:
        value = RESHAPES[name](tuple(map(_size, result.shape)), reading, *args)
    elif name not in OPERATORS:
        raise ValueError("this operation cannot be read (docs/imports.md says which can)")
    elif by_batch and name not in ("slice", "narrow"):
        raise ValueError("it computes with the size of the batch")
    elif name == "pow":
        value = OPERATORS[name](*args, dtype=_type_of(node))
    else:
        value = OPERATORS[name](*args, **options)
    return torch.tensor(value, dtype=result.dtype) if isinstance(value, np.ndarray) else value


def _type_of(node: Any) -> str:
    """NumPy's name for the type of the node's result."""
    return str(node.meta["val"].dtype).removeprefix("torch.")


def _rounds(node: Any) -> bool:
    """Whether the node may do arithmetic on floats, and not just move them."""
    is_move = getattr(node.target, "is_view", False) or operation(node) in (*RESHAPES, "lift_fresh_copy", "clone")
    return not is_move and "float" in str(getattr(node.meta.get("val"), "dtype", "float"))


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
