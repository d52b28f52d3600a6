"""A Python function as a formula: it is called on stand-ins that record NumPy's operations.

Whatever would need a stand-in's value is refused by name. A few calls on numbers then test the record.
"""

from __future__ import annotations

import functools
import inspect
import math
import numbers
import operator
import sys
import traceback
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from constructive.api.adapters.agreement import first_difference
from constructive.api.adapters.piecewise import ALWAYS, NEVER, SIGNS, Condition, Junction, Relation
from constructive.api.adapters.signatures import is_sympy, parameters
from constructive.api.adapters.steps import Value, as_formula, choose, combine, step
from constructive.claims.domain import Domain, approximate
from constructive.claims.inputs import input_order, untracked
from constructive.errors import InputError, OutOfTime
from constructive.formula import Formula, parse, variable
from constructive.formula.decimals import as_typed
from constructive.formula.names import OF_NUMBERS, bessel, call, lambert
from constructive.formula.tree import ONE, PI, ZERO, E, apply
from constructive.runtime.budget import Deadline
from constructive.runtime.display import shortened

_ARITHMETIC: dict[str, Callable[..., Formula]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "positive": lambda u: u,
    "conjugate": lambda u: u,
    "float_power": operator.pow,
    "reciprocal": lambda u: 1 / u,
    "logaddexp": lambda u, v: apply("log", E**u + E**v),
    "logit": lambda u: apply("log", u / (1 - u)),
    "jv": lambda order, u: bessel("j", order, u),
    "iv": lambda order, u: bessel("i", order, u),
    "_lambertw": lambda u, branch, tolerance: lambert(u, branch),
    "xlogy": lambda u, v: u * apply("log", v),
    "entr": lambda u: -u * apply("log", u),
    **dict.fromkeys(("deg2rad", "radians"), lambda u: u * PI / 180),
    **dict.fromkeys(("rad2deg", "degrees"), lambda u: u * 180 / PI),
}
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "==", "not_equal": "!="}
_COMPARISONS |= {"greater": ">", "greater_equal": ">="}
_LOGIC = {"logical_and": "and", "bitwise_and": "and", "logical_or": "or", "bitwise_or": "or"}
_LOGIC |= {"logical_not": "nor", "invert": "nor"}
_ON_BITS = ("bitwise_and", "bitwise_or", "invert")
_ON_TRUTH = {"multiply": "and", "minimum": "and", "maximum": "or", "absolute": "or"}  # NumPy's result is a bool
# The modules that hold the ufuncs whose names say what they compute.
_LIBRARIES = ("numpy", "numpy._core.umath", "scipy.special", "scipy.special._ufuncs")
_CONSTANTS = {math.pi: PI, -math.pi: -PI, math.e: E}


def trace(function: Callable[..., Any], domain: Domain, deadline: Deadline) -> Formula | list[Formula]:
    """The formula that the function computes, or a list of them if it returns a sequence.

    Variables go to the parameters of their names. Failing that they go in the domain's order, or as one array
    to a function of one parameter. A Python float means the decimal that Python prints, and np.pi and np.e mean
    π and e. A number of any other precision means its value.
    """
    call, tracer = _caller(function, domain.names), _Tracer(domain, deadline)
    try:
        result = call({name: _Traced(variable(name), tracer) for name in domain})
    except Exception as error:
        tracer.enforce_deadline()
        if isinstance(error, InputError) and not tracer.refusal:
            raise
        reason = tracer.refusal or f"{type(error).__name__}: {error}{_place(error)}"
        raise InputError(f"cannot trace {_name(function)}: {reason}") from error
    # The function may have caught either error, and gone on along a path that numbers would not take.
    tracer.enforce_deadline()
    if tracer.refusal:
        raise InputError(f"cannot trace {_name(function)}: {tracer.refusal}")
    values = _objects(result)
    formulas = [_formula(value) for value in values.flat]
    return formulas if values.ndim else formulas[0]


def require_agreement(
    function: Callable[..., Any], formulas: Sequence[Formula], domain: Domain, deadline: Deadline
) -> None:
    """Raise InputError if the function, called on numbers, does not have the values of its record."""
    if difference := first_difference(_caller(function, domain.names), formulas, domain, deadline):
        raise InputError(
            f"cannot trace {_name(function)}: {difference}. It must not depend on the type of its arguments,"
            " on chance or on earlier calls"
        )


def _caller(function: Callable[..., Any], variables: Sequence[str]) -> Callable[[dict[str, Any]], Any]:
    """The function, made to take a value for each variable by name."""
    signature = parameters(function)
    names = [p.name for p in signature if p.kind != p.KEYWORD_ONLY]
    required = [p.name for p in signature if p.default is p.empty and p.name in names]
    keywords = [p.name for p in signature if p.name in variables and p.name not in required]

    def by_name(inputs: dict[str, Any]) -> Any:
        return function(*(inputs[name] for name in required), **{name: inputs[name] for name in keywords})

    def as_one_array(order: list[int], inputs: dict[str, Any]) -> Any:
        vector = np.array(list(inputs.values()))[np.argsort(order)]
        return function(vector.view(_Vector) if vector.dtype == object else vector)

    if (required or keywords) and set(required) <= set(variables):
        return by_name
    if unplaced := [name for name in keywords if name not in names]:
        raise InputError(
            f"{_name(function)} takes {unplaced[0]} by name, but the variables {', '.join(variables)} do not have the"
            f" names of its other parameters ({', '.join(required)}). Use the same names for both"
        )
    if len(names) == 1 < len(variables):
        entries = [f"{names[0]}[{k}]" for k in range(len(variables))]
        order = input_order(entries, variables, f"the entries that {_name(function)} takes")
        return functools.partial(as_one_array, order)
    if isinstance(function, np.ufunc) and function.nin != len(variables):
        # NumPy would take a further variable as the place for its result.
        raise InputError(
            f"{_name(function)} takes {function.nin} of the variables {', '.join(variables)}:"
            f" say which, as in lambda {variables[0]}: …"
        )
    input_order(names, variables, f"the parameters of {_name(function)}")  # refuses a name in another's place
    return lambda inputs: function(*inputs.values())


def _name(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _place(error: Exception) -> str:
    lines = [frame.line for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    return f", in `{shortened(lines[0], 100)}`" if lines and lines[0] else ""


def _formula(value: object) -> Formula:
    return as_formula(_value(value))


def _objects(operand: Any) -> Any:
    return np.asarray(_keeping_precision(operand), object)


def _keeping_precision(operand: Any) -> Any:
    """A float32 array, or the like, as an array of objects that keep their type; any other operand as it is.

    NumPy's own cast to objects would make each a Python float, which means its shortest decimal.
    """
    operand = untracked(operand)
    if isinstance(operand, np.ndarray | np.floating) and operand.dtype.kind == "f" and operand.dtype != np.float64:
        return np.fromiter(operand.flat, object, operand.size).reshape(operand.shape)
    return operand


def _value(value: object) -> Value:
    value = untracked(value)
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    if isinstance(value, _Traced):
        content = value.content
        return content if isinstance(content, Value) else choose([(ONE, content)], ZERO, value.tracer.domain)
    if isinstance(value, float) and value in _CONSTANTS:
        return _CONSTANTS[value]
    if not (isinstance(value, numbers.Real | Decimal) or is_sympy(value)) or isinstance(value, bool):
        raise InputError(f"a traced function must work with real numbers, not {value!r}")
    return parse(as_typed(value, "a constant"), ())


def _is_of_a_library(ufunc: Any) -> bool:
    """A user's own ufunc, as from Numba, may be called erf and compute an approximation of it."""
    return any(vars(sys.modules[name]).get(ufunc.__name__) is ufunc for name in _LIBRARIES if name in sys.modules)


def _is_truth(value: object) -> bool:
    return isinstance(value.content, Condition) if isinstance(value, _Traced) else isinstance(value, bool | np.bool_)


def _condition(value: object) -> Condition:
    if isinstance(value, _Traced) and isinstance(value.content, Condition):
        return value.content
    if isinstance(value, bool | np.bool_):
        return ALWAYS if value else NEVER
    return Relation(_formula(value), ZERO, SIGNS["!="])


class _Tracer:
    """The state of one call, and NumPy's operations on scalars."""

    def __init__(self, domain: Domain, deadline: Deadline) -> None:
        self.domain, self.deadline = domain, deadline
        self.refusal = ""

    def enforce_deadline(self) -> None:
        if self.deadline.passed:
            raise OutOfTime("the time ran out while the operations of f were being recorded") from None

    def refuse(self, reason: str) -> NoReturn:
        self.refusal = self.refusal or reason
        raise InputError(reason)

    def each(self, operation: Callable[..., Value | Condition], *operands: Any) -> Any:
        """The operation on each element, with NumPy's broadcasting."""
        arrays = np.broadcast_arrays(*map(_objects, operands))
        result = np.empty(arrays[0].shape, object)
        for index in np.ndindex(result.shape):
            self.enforce_deadline()
            result[index] = _Traced(operation(*(array[index] for array in arrays)), self)
        return result.view(_Vector)[()]

    def ufunc(self, name: str, *operands: Any) -> Value | Condition:
        if name in _ON_BITS and not all(map(_is_truth, operands)):
            self.refuse("&, | and ~ take conditions, and bind tighter than < does: write (x > 0) & (y < 1)")
        if name in _LOGIC:
            return Junction(_LOGIC[name], tuple(map(_condition, operands)))
        if name in _ON_TRUTH and all(map(_is_truth, operands)):
            return Junction(_ON_TRUTH[name], tuple(map(_condition, operands)))
        if name == "add" and all(map(_is_truth, operands)):
            self.refuse("True + True is 2 in Python but True in NumPy: join conditions with |, or write 1.0*(x > 0)")
        if name in _COMPARISONS:
            return Relation(_formula(operands[0]), _formula(operands[1]), SIGNS[_COMPARISONS[name]])
        if name == "sign":
            return step(_formula(operands[0]), -ONE, ZERO, self.domain)
        if name == "heaviside":
            return step(_formula(operands[0]), ZERO, _value(operands[1]), self.domain)
        if name not in _ARITHMETIC and name not in OF_NUMBERS:
            self.refuse(f"the operation {name} is not one that formulas have")
        operation = _ARITHMETIC.get(name) or functools.partial(call, name)
        return combine(operation, [_value(operand) for operand in operands], self.domain)

    def select(self, default: Any, *cases: Any) -> Value:
        """`cases` are conditions and values in turn. A default of NaN, as SymPy's lambdify writes, is none."""
        pieces = [(_value(v), _condition(c)) for c, v in zip(cases[::2], cases[1::2], strict=True)]
        is_none = isinstance(default, float) and math.isnan(default)
        return choose(pieces, None if is_none else _value(default), self.domain)


def _interpolated(x: Any, xp: Any, fp: Any) -> Any:
    knots, heights = [_formula(knot) for knot in xp], [_formula(height) for height in fp]
    if len(knots) != len(heights) or not all(approximate(a) < approximate(b) for a, b in pairwise(knots)):
        raise InputError("np.interp needs knots that increase, and a value for each")

    def polyline(u: Formula) -> Formula:
        segments = zip(pairwise(knots), pairwise(heights), strict=True)
        return sum(((q - p) / (b - a) * (call("clip", u, a, b) - a) for (a, b), (p, q) in segments), heights[0])

    return _Traced(polyline(_formula(x)), x.tracer)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for limit, unbounded, ends in ((np.maximum, -math.inf, (a_min, min)), (np.minimum, math.inf, (a_max, max))):
        for end in ends:
            if end is not None and not (isinstance(end, float | np.floating) and end == unbounded):
                a = limit(a, end)
    return a


class _Vector(np.ndarray):
    """An array of stand-ins. On a plain array of objects, np.maximum or `<` would ask for their truth values."""

    def __getitem__(self, index: Any) -> Any:
        """An element is a copy, as a float would be."""
        item: Any = super().__getitem__(index)
        return _Traced(item.content, item.tracer) if isinstance(item, _Traced) else item

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        traced = _first_traced(inputs)
        if traced is not None and method == "__call__" and not ufunc.signature and options.keys() <= {"out"}:
            result = traced.__array_ufunc__(ufunc, method, *inputs)
            for target in options.get("out", ()):
                target[...] = result
            return options.get("out", [result])[0]
        if traced is not None and ufunc in (np.maximum, np.minimum):
            ufunc = np.frompyfunc(ufunc, 2, 1, identity=None)
        if "out" in options:
            options["out"] = tuple(map(np.asarray, options["out"]))
        operands = (np.asarray(a) if isinstance(a, _Vector) else _keeping_precision(a) for a in inputs)
        result = getattr(ufunc, method)(*operands, **options)
        return result.view(_Vector) if isinstance(result, np.ndarray) else result

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function in (np.where, np.select, np.clip, np.sinc) and (traced := _first_traced(args)) is not None:
            return traced.__array_function__(function, types, args, options)
        args = tuple(map(_keeping_precision, args))
        result = super().__array_function__(function, (np.ndarray,), args, options)
        return result.view(_Vector) if isinstance(result, np.ndarray) and result.dtype == object else result


def _first_traced(operands: Any) -> _Traced | None:
    for operand in operands:
        if isinstance(operand, list | tuple | np.ndarray):
            operand = _first_traced(operand.flat if isinstance(operand, np.ndarray) else operand)
        if isinstance(operand, _Traced):
            return operand
    return None


class _Traced(np.lib.mixins.NDArrayOperatorsMixin):
    """One real number or truth value that depends on the variables."""

    __slots__ = ("_content", "tracer")
    shape, ndim = (), 0

    def __init__(self, content: Value | Condition, tracer: _Tracer) -> None:
        self._content: Value | Condition | None = content
        self.tracer = tracer

    @property
    def content(self) -> Value | Condition:
        if self._content is None:
            self.tracer.refuse(
                "a value is used again after `+=`, `out=` or the like, which change an array but not a float:"
                " write a = a + b, or y = np.exp(y)"
            )
        return self._content

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        # Python's `a += b` arrives with out=(a,), and binds a to the result.
        targets = options.pop("out", ())
        if method != "__call__" or options or not all(isinstance(target, _Traced) for target in targets):
            self.tracer.refuse(f"{ufunc.__name__} is called as a reduction, in place on an array or with options")
        if not _is_of_a_library(ufunc):
            self.tracer.refuse(f"{ufunc.__name__} is compiled, and not NumPy's or SciPy's: give the Python function")
        if not all(any(target is operand for operand in inputs) for target in targets):
            self.tracer.refuse(
                f"{ufunc.__name__} takes {ufunc.nin} of these arguments, and the next is the place for its result:"
                " nest the calls, as in np.maximum(a, np.maximum(b, c))"
            )
        result = self.tracer.each(functools.partial(self.tracer.ufunc, ufunc.__name__), *inputs)
        for target in targets:
            target._content = None
        return result

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        tracer = self.tracer

        def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
            cases = [part for case in zip(condlist, choicelist, strict=True) for part in case]
            return tracer.each(tracer.select, default, *cases)

        def in_pieces(x: Any, condlist: Any, funclist: Any) -> Any:
            conditions = list(_objects(condlist).flat)
            values = [piece(x) if callable(piece) else piece for piece in funclist]
            # Here the last condition that holds wins.
            return select(conditions[::-1], values[: len(conditions)][::-1], *values[len(conditions) :])

        def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
            if np.dtype(dtype) != np.float64 or _is_truth(a):
                tracer.refuse("np.full_like must make floats")
            return fill_value

        known: dict[Any, Callable[..., Any]] = {
            np.where: lambda condition, x, y: select([condition], [x], y),
            np.select: select,
            np.piecewise: in_pieces,
            np.clip: _clip,
            np.interp: _interpolated,
            np.sinc: lambda x: np.sin(np.pi * x) / (np.pi * x),
            np.real: lambda val: val,
            np.polyval: lambda p, x: functools.reduce(lambda total, c: total * x + c, p),
            np.zeros_like: lambda a, dtype=None: 0,
            np.ones_like: lambda a, dtype=None: 1,
            np.full_like: full_like,
            **dict.fromkeys((np.stack, np.column_stack), lambda arrays, axis=0: np.array(arrays, object).view(_Vector)),
        }
        if function not in known:
            tracer.refuse(f"np.{function.__name__} is not an operation that formulas have")
        return known[function](*args, **options)

    def __getattr__(self, name: str) -> Any:
        """On an array of objects, np.sin calls each element's method `sin`."""
        if name == "real":  # scipy.special.lambertw gives a complex number
            return self
        if name == "clip":
            return functools.partial(_clip, self)
        if isinstance(ufunc := vars(np).get(name), np.ufunc):
            return functools.partial(ufunc, self)
        raise AttributeError(f"a traced variable is one number, and has no .{name}")

    def __bool__(self) -> NoReturn:
        self.tracer.refuse(
            "`if`, `and`, `or`, a chained comparison or the built-in min or max needs a truth value:"
            " use np.where, &, |, np.minimum or np.maximum"
        )

    def __float__(self) -> NoReturn:
        # Functions written in C leave no frame, so the caller's own names tell which one asked.
        caller = inspect.stack(0)[1].frame.f_code.co_names
        used = [name for name in caller if callable(getattr(math, name, None))]
        culprit = " or ".join(f"math.{name}" for name in used) if used else "a function of math"
        self.tracer.refuse(
            f"{culprit}, float() or dtype=float needs a number:"
            f" use NumPy's function instead, such as np.{next((n for n in used if hasattr(np, n)), 'sin')}"
        )

    def __int__(self) -> NoReturn:
        self.tracer.refuse("int() or round() jumps without end: write the pieces with np.where")

    def __round__(self, digits: int | None = None) -> NoReturn:
        self.__int__()
