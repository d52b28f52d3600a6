"""Read a network from a live PyTorch or scikit-learn model.

Classes are matched exactly, since a subclass may compute anything.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from constructive.claims.approximant import Approximant
from constructive.claims.network import Array
from constructive.errors import InputError
from constructive.exchange.readers import layers as folding
from constructive.exchange.readers.layers import Activation, Layer, Step, assemble
from constructive.formula.activation import NAMED
from constructive.runtime.extras import require

_SKLEARN = {"logistic": "logistic", "tanh": "tanh", "relu": folding.RELU, "identity": "t"}


def from_torch(model: Any) -> Approximant:
    """The network that a `torch.nn.Sequential` of Linear layers around one activation computes."""
    require("torch", "torch")
    return _assembled(_torch_layers(model, "the model"), "Linear layer", getattr(model, "input_names", None))


def _assembled(layers: list[Layer], needed: str, names: Any) -> Approximant:
    first = next((s.values for s in layers if isinstance(s, Step) and s.kind == "linear"), None)
    if first is None:
        raise InputError(f"the model has no {needed}")
    return assemble(layers, first.shape[-1], names)


def _torch_layers(module: Any, place: str) -> list[Layer]:
    from torch import nn

    from constructive.exchange.torch_layers import Elementwise

    kind, origin = type(module), f"{place} ({type(module).__name__})"
    if not issubclass(kind, nn.Module):
        raise InputError(f"give a torch.nn.Sequential, not {kind.__name__}")
    hooks = module._forward_hooks, module._forward_pre_hooks, "forward" in vars(module)
    if any(hooks) or nn.modules.module._global_forward_hooks or nn.modules.module._global_forward_pre_hooks:
        raise InputError(f"cannot take {origin}: a hook may change what it computes")
    if kind is nn.Sequential:
        return [layer for i, part in enumerate(module) for layer in _torch_layers(part, f"layer {i} of {place}")]
    if kind is nn.Linear:
        linear = Step("linear", _values(module.weight, origin), origin)
        return [linear] if module.bias is None else [linear, Step("shift", _values(module.bias, origin), origin)]
    if kind is nn.Dropout and module.training:
        raise InputError(f"cannot take {origin} in training mode: call .eval() first")
    if kind in (nn.Identity, nn.Dropout) or (kind is nn.Flatten and (module.start_dim, module.end_dim) == (1, -1)):
        return []
    activations: dict[type, Any] = {
        nn.Sigmoid: lambda: "logistic",
        nn.Tanh: lambda: "tanh",
        nn.ReLU: lambda: folding.RELU,
        nn.ReLU6: lambda: folding.clamp(module.min_val, module.max_val),
        nn.Hardtanh: lambda: folding.clamp(module.min_val, module.max_val),
        nn.LeakyReLU: lambda: folding.leaky(module.negative_slope),
        nn.ELU: lambda: folding.elu(module.alpha),
        nn.Softsign: lambda: folding.SOFTSIGN,
        nn.SiLU: lambda: "t/(1 + exp(-t))",
        nn.GELU: lambda: folding.gelu(module.approximate),
        Elementwise: lambda: module.function if module.function in NAMED else f"{module.function}(t)",
    }
    if kind not in activations:
        raise InputError(
            f"cannot take {origin}: only a Sequential of Linear layers and one known activation can be read."
            " Export other modules to ONNX and read that"
        )
    return [Activation(activations[kind](), origin)]


def _values(parameter: Any, origin: str) -> Array:
    import torch

    if type(parameter) not in (torch.Tensor, torch.nn.Parameter):
        raise InputError(f"cannot take {origin}: a {type(parameter).__name__} may change what it computes")
    if not parameter.is_floating_point() or parameter.is_meta or parameter.layout != torch.strided:
        raise InputError(f"cannot take {origin}: its parameters are not dense real numbers")
    return parameter.detach().cpu().double().numpy()


def from_sklearn(model: Any) -> Approximant:
    """The network that a fitted MLPRegressor computes, with any scalers of its inputs and targets."""
    require("sklearn", "learn")
    return _assembled(_sklearn_layers(model), "MLPRegressor", _feature_names(model))


def _steps(pipeline: Any) -> list[Any]:
    return [part for _, part in pipeline.steps if part is not None and part != "passthrough"]


def _feature_names(model: Any) -> Any:
    """The columns that the first estimator was fitted on, or None. A Pipeline forgets them after a passthrough."""
    if hasattr(model, "steps"):
        return next(map(_feature_names, _steps(model)), None)
    if hasattr(model, "regressor_"):
        return _feature_names(model.regressor_)
    return getattr(model, "feature_names_in_", None)


def _sklearn_layers(model: Any) -> list[Layer]:
    from sklearn import preprocessing
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.exceptions import NotFittedError
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import check_is_fitted

    kind, origin = type(model), type(model).__name__
    if kind is Pipeline:
        return [layer for part in _steps(model) for layer in _sklearn_layers(part)]
    scalers = [getattr(preprocessing, f"{name}Scaler") for name in ("Standard", "MinMax", "MaxAbs", "Robust")]
    if kind not in (MLPRegressor, TransformedTargetRegressor, *scalers):
        raise InputError(f"cannot take {origin}: only an MLPRegressor and the linear scalers can be read")
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"the {origin} is not fitted") from None
    if kind is TransformedTargetRegressor:
        return _sklearn_layers(model.regressor_) + _inverse(_sklearn_layers(model.transformer_))
    return _perceptron(model) if kind is MLPRegressor else _scaler(model, origin)


def _perceptron(model: Any) -> list[Layer]:
    if model.n_layers_ != 3:
        raise InputError(f"the MLPRegressor has {model.n_layers_ - 2} hidden layers, not one")
    if model.out_activation_ != "identity":
        raise InputError(f"the MLPRegressor applies {model.out_activation_} to its output")
    inner, outer = (
        [Step("linear", weights.T, "MLPRegressor"), Step("shift", biases, "MLPRegressor")]
        for weights, biases in zip(model.coefs_[:2], model.intercepts_[:2], strict=True)
    )
    return [*inner, Activation(_SKLEARN[model.activation], "MLPRegressor"), *outer]


def _scaler(model: Any, origin: str) -> list[Layer]:
    if getattr(model, "clip", False):
        raise InputError(f"cannot take {origin} with clip=True: clipping is not linear")
    if origin == "MinMaxScaler":
        return [Step("scale", model.scale_, origin), Step("shift", model.min_, origin)]
    if origin == "StandardScaler":
        centre, scaled = model.mean_ if model.with_mean else 0.0, model.with_std
    elif origin == "RobustScaler":
        centre, scaled = model.center_ if model.with_centering else 0.0, model.with_scaling
    else:
        centre, scaled = 0.0, True
    scale = model.scale_ if scaled else 1.0
    return [Step("shift", -np.asarray(centre), origin), Step("divide", np.asarray(scale), origin)]


def _inverse(layers: list[Layer]) -> list[Layer]:
    undone: list[Layer] = []
    for layer in reversed(layers):
        if isinstance(layer, Activation) or layer.kind == "linear":
            raise InputError(f"cannot take {layer.origin} as a transformer of the target")
        if layer.kind == "shift":
            undone.append(layer._replace(values=-layer.values))
        else:
            undone.append(layer._replace(kind="divide" if layer.kind == "scale" else "scale"))
    return undone
