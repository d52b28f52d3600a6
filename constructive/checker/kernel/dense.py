"""Operations on scalars with many terms, done on vectors with one entry ("Vectors" in proofs/checker.md).

Their arrays of machine integers are quicker than a scalar model's dictionary. Either way gives a true model.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from constructive.checker.kernel.arrays import MACHINE_PREC
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.models import Space, TaylorModel, Value, exponents_of, keys_up_to
from constructive.checker.kernel.neurons import EXTRA_BITS, SMOOTH_BALL_BITS, series_on_ball
from constructive.checker.kernel.vectors import VectorModel, round_ball
from constructive.formula import Formula, variable
from constructive.formula.tree import ARITHMETIC, KINKS, rebuild

_MANY_PRODUCTS = 1500  # tuned
_T = variable("t")


def is_dense(node: Formula, u: TaylorModel, v: TaylorModel) -> bool:
    """Whether the operation on u and v takes so many products of terms that arrays are quicker."""
    if u.space.prec > MACHINE_PREC:
        return False
    if _is_product(node):
        return len(u.terms) * len(v.terms) > _MANY_PRODUCTS
    if node.op == "div":
        return len(v.terms) ** 2 > _MANY_PRODUCTS
    is_smooth_function = node.op not in (*ARITHMETIC, *KINKS, "pow", "limit")
    has_several_variables = u.space.axes > 1 and len(node.variables) > 1
    return is_smooth_function and has_several_variables and len(u.terms) > u.space.axes


def dense_model(node: Formula, u: TaylorModel, v: Value) -> tuple[TaylorModel, int]:
    """The model of an operation that `is_dense`, and the work that it took. With one argument, u is v's model."""
    if _is_product(node):
        result = VectorModel.of_scalar(u) * VectorModel.of_scalar(v.model)
    elif node.op == "div":
        result = VectorModel.of_scalar(u) * _function_of(1 / _T, v)
    else:
        result = _function_of(rebuild(node, _T), v)
    return result.scalar(0, _split_axis(result, u, v.model)), 200 + 2 * result.term_count


def _split_axis(result: VectorModel, *args: TaylorModel) -> int | None:
    """A hint: the axis of an argument that brought most of the remainder, or else that of the highest terms."""
    rougher = max(args, key=lambda model: model.remainder / (model.norm + 1))
    inherited, whole = rougher.remainder / (rougher.norm + 1), int(result.remainder[0]) / (int(result.mag[0]) + 1)
    if inherited > whole / 2 and rougher.split_axis is not None:
        return rougher.split_axis
    axes, degree, _ = result.space
    highest = slice(len(keys_up_to(axes, degree - 1)), result.term_count)
    slopes = exponents_of(axes, degree)[:, highest].dot(result.abs_rows[highest, 0])
    return int(slopes.argmax()) if slopes.any() else rougher.steepest_axis()


def _is_product(node: Formula) -> bool:
    return node.op == "mul" or (node.op == "power" and node.value == 2)


def _function_of(function: Formula, u: Value) -> VectorModel:
    """A formula in t at u, by its series on a ball that holds u's range.

    The series is in fixed point. So raise Unbounded if u is very large or small, or if the series is small or constant.
    """
    space = u.model.space
    line = Space(1, space.degree, space.prec + EXTRA_BITS)
    if not -EXTRA_BITS < u.model.log2_mag < space.prec:
        raise Unbounded
    low, high = u.range.integers(-line.prec)
    middle, reach = (low + high) >> 1, (high - low + 1) >> 1
    centre, radius, step = round_ball(middle, reach, SMOOTH_BALL_BITS)
    coefficients, error = series_on_ball(function, line, centre << step, radius << step)
    is_small = sum(map(abs, coefficients)).bit_length() <= space.prec
    if is_small or len(coefficients) < 2:
        raise Unbounded
    offset = u.model - TaylorModel(space, {0: centre}, 0, step - line.prec)
    inverse_radius = Interval.of(Fraction(1 << line.prec, radius << step), space.prec)
    tau = VectorModel.of_scalar(offset * TaylorModel.constant(space, inverse_radius))
    column = np.array(coefficients, object)[:, None]
    return tau.put_into_series(column, np.array([error], object), -line.prec)
