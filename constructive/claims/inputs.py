"""Which value goes to which input. Names decide wherever there are names, and position only where there are none."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from constructive.claims.domain import variable_name
from constructive.errors import InputError
from constructive.formula.sample import Array
from constructive.runtime.display import shortened


def real_array(value: Any, what: str) -> Array:
    """The value as an array of float64, without a copy where it is one."""
    try:
        array = np.asarray(untracked(value))
        if array.dtype.kind not in "fiubO":
            raise TypeError
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} must be a rectangular array of real numbers") from None
    except RuntimeError:
        # PyTorch raises this when NumPy reads a list that holds a tensor with a gradient.
        if not isinstance(value, list | tuple):
            raise
        return real_array([real_array(item, what) for item in value], what)


def untracked(value: Any) -> Any:
    """A PyTorch tensor as a NumPy array of the same values, whatever its device and gradient; anything else as is."""
    if not hasattr(value, "requires_grad"):
        return value
    # NumPy lacks some short types, such as bfloat16, and float32 holds all their values.
    short = value.is_floating_point() and value.element_size() < 4
    return (value.float() if short else value).numpy(force=True)


def input_order(names: Sequence[str], variables: Sequence[str], what: str) -> list[int]:
    """For each variable, the place among `names` of the input that it feeds.

    The same names are matched by name, and other names by position. Raise InputError if the two rules conflict.
    """
    if set(names) == set(variables):
        return [names.index(variable) for variable in variables]
    pairs = [(name, variable) for name, variable in zip(names, variables, strict=False) if name != variable]
    listing = f"{what} are {', '.join(names)}, but the variables are {', '.join(variables)}"
    if any(name in variables or variable in names for name, variable in pairs):
        raise InputError(
            f"{listing}: only some of the names agree, and not in their places. Use the same names for both"
        )
    unlike = [(name.lower(), variable.lower()) for name, variable in pairs if name.lower() != variable.lower()]
    if {name for name, _ in unlike} & {variable for _, variable in unlike}:
        raise InputError(f"{listing}: names that differ only in case are in other places. Use the same names for both")
    return list(range(len(variables)))


def is_labelled(points: Any, names: Sequence[str] | None) -> bool:
    """Whether the points say which of their values belongs to which input."""
    return _labels(points, names) is not None or _is_list_of_labelled(points, names)


def in_order(points: Any, names: Sequence[str] | None) -> Array:
    """The points as an array. If they are labelled, its last axis has the columns of these names, in this order.

    A data frame, a series, a mapping, a named tuple and a structured array are labelled, and so is a list of them.
    Columns that are not asked for are left out. With no names to ask for, all columns are taken as they stand.
    """
    if _is_list_of_labelled(points, names):
        return real_array([in_order(point, names) for point in points], "the points")
    labels = _labels(points, names)
    if labels is None:
        return real_array(points, "the points")
    if names is None:
        if isinstance(points, Mapping | np.ndarray | np.void):
            raise InputError("the points have labels, but this network's inputs have no names: give a plain array")
        return real_array(points, "the points")
    source = points._asdict() if isinstance(points, tuple) and hasattr(points, "_asdict") else points
    columns = [real_array(source[_label_of(name, labels, names)], f"the values of {name}") for name in names]
    try:
        return np.stack(np.broadcast_arrays(*columns), axis=-1)
    except ValueError:
        shapes = ", ".join(f"{name} has {column.shape}" for name, column in zip(names, columns, strict=True))
        raise InputError(f"the values of the inputs do not have one shape: {shapes}") from None


def _is_list_of_labelled(points: Any, names: Sequence[str] | None) -> bool:
    is_list = isinstance(points, list | tuple) and not hasattr(points, "_fields")
    return is_list and len(points) > 0 and is_labelled(points[0], names)


def _labels(points: Any, names: Sequence[str] | None) -> list[Any] | None:
    """The labels of the coordinates, or None if they have none."""
    if isinstance(points, Mapping):
        return list(points)
    if isinstance(points, np.ndarray | np.void):
        return list(points.dtype.names) if points.dtype.names else None
    if isinstance(points, tuple) and hasattr(points, "_fields"):
        return list(points._fields)
    if hasattr(points, "columns"):
        labels = list(points.columns)
    elif hasattr(points, "keys"):
        # A series is one point, except that for a single input it may be a column, whose labels are those of rows.
        labels = list(points.keys())
        if names is not None and len(names) == 1 and names[0] not in labels:
            return None
    else:
        return None
    # A table that was given no labels has its columns numbered.
    return None if all(isinstance(label, numbers.Integral) for label in labels) else labels


def _label_of(name: str, labels: list[Any], names: Sequence[str]) -> Any:
    found = [label for label in labels if plain_label(label) == name]
    if len(found) != 1:
        raise InputError(
            f"the points have {'more than one' if found else 'no'} label {name}: the inputs are {', '.join(names)},"
            f" and the labels are {shortened(', '.join(map(str, labels)))}. Rename them, or give a plain array"
        )
    return found[0]


@functools.lru_cache(maxsize=1024, typed=True)
def plain_label(label: Hashable) -> str:
    """A label or a symbol as the name that a formula has for it, or as it stands if a formula cannot use it."""
    try:
        return variable_name(label)
    except InputError:
        return str(label)
