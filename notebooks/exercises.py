"""The checks of the exercises. Each says whether an answer is right, or what is wrong with it, and raises nothing."""

from __future__ import annotations

import contextlib
import functools
import math
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import iv

import constructive as cn
from constructive.theory import mean_square_distance

UNIT = {"x": (0, 1)}


class NotYet(Exception):
    """What is wrong with an answer, in words for the student."""


def need(condition: object, otherwise: str) -> None:
    if not condition:
        raise NotYet(otherwise)


def exercise(form: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Make a check of a function that raises NotYet for a wrong answer. `form` says what an answer looks like."""

    def decorate(judge: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(judge)
        def check(answer: Any, *context: Any) -> None:
            if answer is None:
                print("Not answered yet: replace None above, and run this cell.")
                return
            try:
                with np.errstate(all="ignore"):
                    judge(answer, *context)
            except NotYet as error:
                print(f"✗ Not yet. {error}")
            except (cn.InputError, cn.NotReached) as error:
                print(f"✗ That could not be used: {error}\nThe answer should be {form}.")
            except Exception as error:
                print(f"✗ That could not be used{_slip(error)}. The answer should be {form}.")
            else:
                print("✓ Right.")

        return check

    return decorate


def _slip(error: Exception) -> str:
    """A mistyped name in the student's function is worth quoting. NumPy's complaints about shapes and types are not."""
    place = traceback.extract_tb(error.__traceback__)[-1].filename
    return f": {error}" if isinstance(error, NameError | AttributeError) and place != __file__ else ""


def numbers(answer: Any, count: int) -> list[float]:
    """So many finite numbers, each of which may be text such as "pi/2"."""
    items = np.ravel(np.array(list(answer) if isinstance(answer, set) else answer, object))
    values = [cn.Domain({"x": (item, item)}).low[0] if isinstance(item, str) else float(item) for item in items]
    if len(values) != count or not np.isfinite(values).all():
        raise ValueError(f"not {count} finite numbers")
    return values


def values_of(function: Any, x: np.ndarray) -> np.ndarray:
    """A function of one number at each x, whether or not it takes arrays. A number stands for a constant."""
    if not callable(function):
        return np.full(x.shape, float(function))
    with contextlib.suppress(TypeError, ValueError):  # as from math.sin, or an `if`
        return np.broadcast_to(np.asarray(function(x), float), x.shape)
    return np.vectorize(function, otypes=[float])(x)


def place_of(verdict: cn.Verdict) -> str:
    return ", ".join(f"{name} = {x:.4g}" for name, x in zip(verdict.problem.domain, verdict.witness, strict=True))


def need_proved(verdict: cn.Verdict, hint: str) -> None:
    if verdict.status == "refuted":
        raise NotYet(f"The error is {np.max(verdict.lower):.3g} at {place_of(verdict)}. {hint}")
    need(verdict.status == "proved", f"It could be neither proved nor refuted: {verdict.reason}.")


def need_logistic(answer: Any, neurons: int) -> None:
    network = answer.network if isinstance(answer, cn.Certificate) else answer
    need(network.neurons == neurons, f"The number of neurons should be {neurons}, not {network.neurons}.")
    need(network.activation == "logistic", f"Use the logistic sigmoid, not {network.activation}.")


# 1. Can steps make any function?


@exercise("a network, such as cn.Network([[1]], [0], [1], 0)")
def one_neuron(network: Any) -> None:
    need_logistic(network, 1)
    need_proved(cn.verify("tanh(x)", network, 1e-9, {"x": (-5, 5)}), "Match the limits at ±∞, then the slope at 0.")


@exercise("a number, such as 10")
def steep_enough(answer: Any, staircase: Callable[..., cn.Network]) -> None:
    [steepness] = numbers(answer, 1)
    need(steepness > 0, "The steepness must be positive, or the steps go the wrong way.")
    need_proved(cn.verify("sin(2*pi*x)", staircase(0.02, steepness, "atan"), 0.02), "Distant steps still leak.")


# 2. How does one hidden layer reach n variables?

TWO_FUNCTIONS = "two functions of one number, such as (lambda t: np.exp(t), lambda t: t**2)"


def _need_within(errors: np.ndarray, most: float, x: np.ndarray, y: np.ndarray, hint: str) -> None:
    worst = np.abs(errors).argmax()
    place = f"x = {x.flat[worst]:.3g}, y = {y.flat[worst]:.3g}"
    need(np.isfinite(errors.flat[worst]), f"It has no value at {place}.")
    need(abs(errors.flat[worst]) < most, f"The error is {abs(errors.flat[worst]):.3g} at {place}. {hint}")


@exercise(TWO_FUNCTIONS)
def two_ridges(pair: Any) -> None:
    (g, h), (x, y) = pair, np.meshgrid(*[np.linspace(-1, 1, 101)] * 2)
    errors = values_of(g, x + y) + values_of(h, x - y) - np.sin(x) * np.cos(y)
    _need_within(errors, 1e-8, x, y, "Expand sin(x + y) and sin(x − y).")


@exercise(TWO_FUNCTIONS)
def best_along_axes(pair: Any) -> None:
    (g, h), (x, y) = pair, np.meshgrid(*[np.linspace(0, 1, 101)] * 2)
    _need_within(values_of(g, x) + values_of(h, y) - x * y, 0.25001, x, y, "Expand (x − 1/2)(y − 1/2).")


# 3. Why is sampling no proof?

ONE_FUNCTION = "a function of x, such as lambda x: x**2"


@exercise(ONE_FUNCTION)
def fools_the_samples(f: Any) -> None:
    x = np.arange(101) / 100
    seen = np.abs(values_of(f, x))
    need(seen.max() < 1e-9, f"The samples notice it: its size is {seen.max():.3g} at x = {x[seen.argmax()]:g}.")
    largest = np.nanmax(np.abs(values_of(f, np.arange(200_001) / 200_000)))
    if largest < 0.999:  # it may have fooled these samples too
        largest = float(cn.sup_norm(f, UNIT, rtol=1e-4, atol=1e-9).upper)
    need(
        largest >= 0.999,
        f"It passes the samples, but its size reaches only {round(largest, 3):g}. A wave or a spike will do.",
    )


class _Interval(np.lib.mixins.NDArrayOperatorsMixin):
    """An interval of mpmath's that NumPy's functions accept too."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any) -> _Interval:
        values = [item.value if isinstance(item, _Interval) else iv.mpf(float(item)) for item in inputs]
        return _Interval(values[0] ** 2 if ufunc is np.square else ufunc(*values))


@exercise(ONE_FUNCTION)
def has_no_slack(f: Any) -> None:
    x = np.linspace(0, 1, 101)
    gaps = np.abs(values_of(f, x) - x * (1 - x))
    need(gaps.max() < 1e-9, f"That is another function: it differs from x(1 − x) at x = {x[gaps.argmax()]:g}.")
    try:
        found = f(_Interval(iv.mpf([0, 1]))).value
    except (TypeError, AttributeError):
        raise NotYet("The values are right, but intervals here know only +, −, *, /, powers and abs.") from None
    low, high = float(found.a), float(found.b)
    need(low > -1e-9 and high < 0.25 + 1e-9, f"It gives [{low:.3g}, {high:.3g}]. Let x appear only once.")


# 4. How far apart are two functions?


@exercise('three formulas in x, such as ("x", "x^2", "1")')
def breaks_the_triangle(functions: Any) -> None:
    f, g, h = [functions] if isinstance(functions, str) else functions
    direct, first, second = (mean_square_distance(*pair, UNIT) for pair in [(f, h), (f, g), (g, h)])
    found = f"d(f, h) = {float(direct.upper):.3g}, and d(f, g) + d(g, h) = {float(first.upper + second.upper):.3g}."
    need(direct.lower > first.upper + second.upper, f"{found} Constants are enough, with g in the middle.")


@exercise('a formula in x, such as "sin(3*x)"')
def tall_and_thin(formula: Any) -> None:
    sup, rms = float(cn.sup_norm(formula, UNIT).upper), float(cn.rms_norm(formula, UNIT).upper)
    need(sup >= 1, f"Its largest size is only {sup:.6g}.")
    need(rms < 0.1, f"Its root mean square is {rms:.3g}. Work out both norms of x^n.")


# 5. Is there always a best approximation?


@exercise('a formula in x, such as "2*x + 1"')
def best_line(formula: Any) -> None:
    need(cn.best_polynomial(formula, 1, UNIT, atol=1e-9).upper < 1e-8, "That is no straight line.")
    error = float(cn.theory.sup_distance(formula, "x^2", UNIT).upper)
    hint = "The best has errors of one size and alternating signs at 0, 1/2 and 1."
    need(error < 0.12501, f"Its largest error is {error:.4g}, and another line does better. {hint}")


@exercise("a network, such as cn.Network([[1], [2], [3]], [0, 0, 0], [1, 1, 1])")
def second_derivative(network: Any) -> None:
    need_logistic(network, 3)
    verdict = cn.verify("exp(x)*(1 - exp(x))/(1 + exp(x))^3", network, 1e-5, {"x": (-4, 4)})
    need_proved(verdict, "Use a second difference, with a small h.")


# 6. Which families come near every function?


@exercise('two numbers, such as (1, "pi/2")')
def not_separated(points: Any) -> None:
    p, q = numbers(points, 2)
    rounding = 0.011  # so that two decimals are enough
    need(min(p, q) >= 0 and max(p, q) < 2 * math.pi + rounding, "Both points must lie in [0, 2π].")
    need(abs(p - q) > rounding, "Give two points that are clearly different.")
    values = f"cos x separates them: it is {math.cos(p):.5g} at one and {math.cos(q):.5g} at the other."
    need(abs(p + q - 2 * math.pi) < rounding, f"{values} Every cos kx is symmetric about x = π.")


@exercise("two numbers, such as (0, 1)")
def dense_there(ends: Any) -> None:
    low, high = numbers(ends, 2)
    need(low < high, "Give the lower end first.")
    need(high - low > 1 - 1e-9, f"That range is only {high - low:.6g} long.")
    need(not low <= 0 <= high, "At one point of that range every member is 0, so none comes near the constant 1.")


# 7. How do you design a network from data?


@exercise("two numbers, such as (0, 1)")
def where_it_stops(centres: Any) -> None:
    gap = np.abs(np.sort(numbers(centres, 2)) - [5 / 3, 11]).max()
    need(gap < 0.4, "They do not stop there. After one round they are at 0 and 6.75: go on until nothing moves.")
    need(gap < 0.07, "That is close. Work out each mean to one decimal or more.")


@exercise("a number of centres and a width, such as (4, 0.5)")
def near_everywhere(setting: Any, f: Any, fit: Callable[..., cn.RBFNetwork]) -> None:
    centres, width = numbers(setting, 2)
    need(centres in range(1, 61), "The number of centres comes first: a whole number, at most the 60 samples.")
    need(width > 0, "The width must be positive.")
    need_proved(cn.verify(f, fit(int(centres), width), 0.2), "Move the sliders, and watch the worst error.")


# 8. How does a network ignore what does not matter?


@exercise("a whole number, such as 10")
def just_enough(answer: Any, X: np.ndarray) -> None:
    from sklearn.decomposition import PCA

    [components] = numbers(answer, 1)
    need(components in range(1, 65), "Give a whole number from 1 to 64.")
    *fewer, kept = np.cumsum(PCA().fit(X).explained_variance_ratio_)[: int(components)]
    need(kept >= 0.9, f"Those keep only {kept:.2%}. Try information_kept(PCA(m).fit(X), X) for several m.")
    need(max(fewer, default=0) < 0.9, f"Those keep {kept:.1%}, but fewer are enough.")


@exercise("a function from an array with 64 pixels in each row to an array with a row for each image")
def invariant_and_useful(features: Any, roll: Any, X: Any, y: Any, X_test: Any, y_test: Any) -> None:
    from sklearn.neighbors import KNeighborsClassifier

    def rows(images: np.ndarray) -> np.ndarray:
        found = np.asarray(features(images.copy()))
        need(not np.iscomplexobj(found), "The features must be real numbers: take np.abs of complex ones.")
        need(found.shape[:1] == images.shape[:1], f"For {len(images)} images it must give as many rows.")
        return found.reshape(len(images), -1).astype(float)

    unrolled = rows(X_test)
    is_invariant = all(np.allclose(rows(g(X_test)), unrolled, atol=1e-6 * np.abs(unrolled).max()) for g in roll)
    need(is_invariant, "A roll changes these features. What about one line of an image stays the same when it rolls?")
    score = KNeighborsClassifier(1).fit(rows(X), y).score(unrolled, y_test)
    need(score >= 0.6, f"They are invariant, but get only {score:.0%} right. Keep more of the image.")


# 9. How does a formula become fast C with a guarantee?


@exercise("a certificate, as cn.approximate returns one")
def meets_the_specification(certificate: Any) -> None:
    domain, arithmetic = certificate.domain, certificate.arithmetic
    need(len(domain) == 1 == certificate.network.outputs, "It should have one input and one output.")
    need(domain.low[0] <= 0.5 < 2 <= domain.high[0] and not domain.where, f"Its domain is only {domain}.")
    need(arithmetic == "float32", f"It covers {arithmetic} arithmetic, and the chip has float32.")
    need(np.max(certificate.bound) <= 1e-4, f"Its bound is {np.max(certificate.bound):g}, which is too large.")
    [v] = domain
    need_proved(cn.verify(f"log({v})", certificate, 1e-4, {v: (0.5, 2)}), "Its formula is not ln v.")


@exercise("two numbers (theta, omega), such as (1, 0)")
def breaks_outside(state: Any, field: Any, certificate: cn.Certificate) -> None:
    state = numbers(state, 2)
    need(np.abs(state).max() <= 3, "Each must be at most 3 in size.")
    error = np.abs(certificate.network(state) - field(*state)).max()
    need(
        error > 1e-2, f"The error there is only {error:.2g}. Ask cn.verify about the larger box, and read its witness."
    )


# 10. What did the test set miss?


@exercise("two numbers (r, z), such as (0.5, 0.5)")
def fails_there(point: Any, gain: Any, model: Any) -> None:
    r, z = numbers(point, 2)
    need(0 <= r <= 2 and 0.05 <= z <= 1, "Keep r in [0, 2] and z in [0.05, 1].")
    error = abs(model.predict([[r, z]])[0] - gain(r, z))
    need(error > 1, f"The error there is only {error:.3g}. Ask cn.verify about the larger box, and read its witness.")


@exercise("a number, such as 3.5")
def tight_ceiling(answer: Any, model: Any, box: Any) -> None:
    [ceiling] = numbers(answer.upper if isinstance(answer, cn.Enclosure) else answer, 1)
    top = cn.maximum(model, box, rtol=1e-9)
    need(ceiling >= top.lower, "The model exceeds that somewhere. If you rounded, round up.")
    need(ceiling <= float(top.upper) + 0.01, "That is a true ceiling, but more than 0.01 too large.")
