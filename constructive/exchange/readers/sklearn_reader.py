"""Read a fitted scikit-learn model, with the operations in the order of its `predict`.

Classes are matched exactly, since a subclass may compute anything.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from constructive.claims.approximant import Approximant
from constructive.errors import InputError
from constructive.exchange.readers import tensors
from constructive.exchange.readers.operations import activate, add, clip, divide, linear, multiply, subtract
from constructive.exchange.readers.tensors import Data, Reading
from constructive.runtime.extras import require

_ACTIVATIONS = {"logistic": "logistic", "tanh": "tanh", "relu": "relu", "identity": "t", "exp": "exp(t)"}
_UFUNCS = {np.tanh: "tanh", np.square: "t^2"} | {
    f: f"{f.__name__}(t)" for f in (np.exp, np.expm1, np.log, np.log1p, np.sqrt)
}


def from_sklearn(model: Any) -> Approximant:
    """The network that a fitted MLPRegressor or linear model computes, with any scalers of its inputs and targets."""
    require("sklearn", "learn")
    first = _first(model)
    _require_known(first)
    inputs = first.n_features_in_
    with np.errstate(all="ignore"):
        output = _applied(model, tensors.points(inputs, Reading()))
    if not hasattr(model, "predict"):
        raise InputError(f"the {type(model).__name__} predicts nothing: it needs a regressor, such as MLPRegressor")
    return tensors.network_from(output, inputs).named(getattr(first, "feature_names_in_", None))


def _steps(pipeline: Any) -> list[Any]:
    return [part for _, part in pipeline.steps if part is not None and part != "passthrough"]


def _first(model: Any) -> Any:
    """The estimator that sees the inputs. A Pipeline forgets their names after a passthrough."""
    if hasattr(model, "steps"):
        return next(map(_first, _steps(model)), None)
    return _first(model.regressor_) if hasattr(model, "regressor_") else model


def _require_known(model: Any) -> None:
    from sklearn import compose, linear_model, neural_network, preprocessing

    known = (
        *(neural_network.MLPRegressor, compose.TransformedTargetRegressor, preprocessing.FunctionTransformer),
        *(getattr(linear_model, name) for name in ("LinearRegression", "Ridge", "Lasso", "ElasticNet")),
        *(getattr(preprocessing, f"{name}Scaler") for name in ("Standard", "MinMax", "MaxAbs", "Robust")),
    )
    if type(model) not in known:
        names = ", ".join(kind.__name__ for kind in known)
        raise InputError(f"cannot take {type(model).__name__}: only a Pipeline and these can be read: {names}")
    if not hasattr(model, "n_features_in_") and not hasattr(model, "regressor_"):
        raise InputError(f"the {type(model).__name__} is not fitted")


def _applied(model: Any, x: Data, inverse: bool = False) -> Data:
    """What `predict` or `transform` gives, or else `inverse_transform`."""
    from sklearn.pipeline import Pipeline

    if type(model) is Pipeline:
        for step in reversed(_steps(model)) if inverse else _steps(model):
            x = _applied(step, x, inverse)
        return x
    _require_known(model)
    kind = type(model).__name__
    if kind == "TransformedTargetRegressor":
        return _applied(model.transformer_, _applied(model.regressor_, x), inverse=True)
    try:
        if model.n_features_in_ != x.shape[1]:
            raise ValueError(f"it was fitted on {model.n_features_in_} features, but gets {x.shape[1]}")
        if kind == "FunctionTransformer":
            return _function(model, x, inverse)
        if kind.endswith("Scaler"):
            if getattr(model.scale_, "dtype", None) == np.float32:  # it was fitted on such points, and keeps their type
                x.reading.passes_through("float32")
            return _unscaled(model, x) if inverse else _scaled(model, x)
        if kind == "MLPRegressor":
            return _perceptron(model, x)
        x.reading.passes_through(model.coef_.dtype.name)
        return linear(x, np.atleast_2d(model.coef_), model.intercept_)
    except ValueError as error:
        raise InputError(f"cannot take {kind}: {error}") from None


def _perceptron(model: Any, x: Data) -> Data:
    names = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
    for weights, biases, name in zip(model.coefs_, model.intercepts_, names, strict=True):
        x.reading.passes_through(weights.dtype.name)
        x = activate(linear(x, weights.T, biases), _ACTIVATIONS[name])
    return x


def _function(model: Any, x: Data, inverse: bool) -> Data:
    function, options = (model.inverse_func, model.inv_kw_args) if inverse else (model.func, model.kw_args)
    if function is None:
        return x
    if options or not isinstance(function, np.ufunc) or function not in _UFUNCS:
        raise ValueError(f"its function must be one of NumPy's {', '.join(f.__name__ for f in _UFUNCS)}")
    return activate(x, _UFUNCS[function])


def _centre_and_scale(model: Any) -> tuple[Any, Any]:
    """Of a scaler that computes (x − centre)/scale."""
    if type(model).__name__ == "StandardScaler":
        return model.mean_ if model.with_mean else 0.0, model.scale_ if model.with_std else 1.0
    if type(model).__name__ == "RobustScaler":
        return model.center_ if model.with_centering else 0.0, model.scale_ if model.with_scaling else 1.0
    return 0.0, model.scale_


def _scaled(model: Any, x: Data) -> Data:
    if type(model).__name__ == "MinMaxScaler":
        x, ends = add(multiply(x, model.scale_), model.min_), model.feature_range
    else:
        centre, scale = _centre_and_scale(model)
        x, ends = divide(subtract(x, centre), scale), (-1, 1)
    return clip(x, *ends) if getattr(model, "clip", False) else x


def _unscaled(model: Any, x: Data) -> Data:
    if type(model).__name__ == "MinMaxScaler":
        return divide(subtract(x, model.min_), model.scale_)
    centre, scale = _centre_and_scale(model)
    return add(multiply(x, scale), centre)
