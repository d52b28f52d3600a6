"""A Python file that needs only NumPy, and a PyTorch module."""

from __future__ import annotations

import keyword
import textwrap
from typing import TYPE_CHECKING, Any

from constructive.activation import activation_formula
from constructive.errors import InputError
from constructive.exchange.proved import Export, Format, Precision, comment, prepare
from constructive.extras import require
from constructive.formula import Formula
from constructive.formula.sample import nearest_float
from constructive.formula.tree import fold
from constructive.network import Array, Network

if TYPE_CHECKING:
    from constructive.certificate import Certificate

_CODE = {"neg": "-{}", "add": "{} + {}", "sub": "{} - {}", "mul": "{} * {}", "div": "{} / {}", "pow": "{} ** {}"}
_CODE |= {"min": "np.minimum({}, {})", "max": "np.maximum({}, {})", "pi": "_FLOAT(np.pi)"}
_CODE |= {"asin": "np.arcsin({})", "acos": "np.arccos({})", "atan": "np.arctan({})"}
_CODE |= {"erf": "np.vectorize(math.erf, otypes=[_FLOAT])({})"}

_SIGMOID = "units = _activation(x @ _WEIGHTS.T + _BIASES)"
_GAUSSIAN = "units = np.exp(-0.5 * np.square((x[..., None, :] - _CENTRES) / _WIDTHS).sum(axis=-1))"
_FUNCTION = '''\
def {name}(x):
    """The network at points of shape {shape}. The points are not checked against the domain."""
    x = np.asarray(x, _FLOAT)
{lift}\
    if x.shape[-1:] != ({n},):
        raise ValueError(f"the points must have shape (points, {n}), not {{x.shape}}")
    with np.errstate(over="ignore", under="ignore"):
        {units}
        return units @ _COEFFICIENTS.T + _OFFSET
'''


def to_python(
    cert: Certificate, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> str:
    """The text of a module that defines `name(x)`. Its bound rests on the accuracy of NumPy's functions."""
    return _write(prepare(cert, FORMAT.scope, name, precision, timeout))


def to_torch(cert: Certificate, *, precision: Precision | None = None, timeout: float | None = 60) -> Any:
    """A frozen `torch.nn.Sequential` from shape (points, n) to (points, m). `.claim` says what is proved of it."""
    require("torch", "torch")
    from constructive.exchange.torch_layers import sequential

    job = prepare(cert, "runtime", "network", precision, timeout)
    model = sequential(job.claim.network, job.precision)
    model.claim = "\n".join([*job.statement(), job.caveat("PyTorch")])
    return model


def _write(job: Export) -> str:
    if keyword.iskeyword(job.name) or job.name in ("np", "math", "ValueError"):
        raise InputError(f"{job.name} is reserved in the Python file: choose another name")
    network, single = job.claim.network, job.claim.network.inputs == 1
    sigmoid = isinstance(network, Network)
    labels = (*(("weights", "biases") if sigmoid else ("centres", "widths")), "coefficients", "offset")
    activation = _activation(network.activation) + "\n\n" if isinstance(network, Network) else ""
    header = ["A certified network, written by constructive.", "", *job.statement(), "", job.caveat("NumPy")]
    function = _FUNCTION.format(
        name=job.name,
        n=network.inputs,
        shape="(points,) or (points, 1)" if single else f"(points, {network.inputs})",
        lift="    if x.ndim < 2:\n        x = x[..., None]\n" * single,
        units=_SIGMOID if sigmoid else _GAUSSIAN,
    )
    return (
        comment(header, "# ")
        + "\n\n"
        + "import math\n\n" * ("math.erf" in activation)
        + f"import numpy as np\n\n_FLOAT = np.{job.precision}\n"
        + "".join(_array(label, getattr(network, label)) for label in labels)
        + f"\n\n{activation}{function}"
    )


def _array(label: str, values: Array) -> str:
    numbers = ", ".join(map(repr, values.ravel().tolist()))
    lines = textwrap.fill(numbers, 100, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)
    return f"_{label.upper()} = np.array([\n{lines}\n], _FLOAT).reshape({values.shape})\n"


def _activation(activation: str) -> str:
    """Code made from the expression tree, a line for each operation, so that none of the user's text is in it."""
    lines: list[str] = []

    def rule(node: Formula, *args: str) -> str:
        if node.op == "variable":
            return "t"
        if node.op == "number":
            return f"_FLOAT({nearest_float(node.value)!r})".replace("inf", "np.inf")
        if node.op == "power":
            code = f"{args[0]} ** _FLOAT({float(node.value)!r})"
        else:
            code = _CODE.get(node.op, f"np.{node.op}({{}})").format(*args)
        lines.append(f"    v{len(lines)} = {code}\n")
        return f"v{len(lines) - 1}"

    formula = activation_formula(activation)
    result = fold([formula], rule)[0] + ("" if formula.variables else " + np.zeros_like(t)")
    return f"def _activation(t):\n{''.join(lines)}    return {result}\n"


FORMAT = Format("runtime", _write)
