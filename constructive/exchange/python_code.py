"""A Python file that needs only NumPy, and a PyTorch module."""

from __future__ import annotations

import keyword
from typing import Any

from constructive.claims.claim import Claimant
from constructive.claims.network import Array, Network
from constructive.errors import InputError
from constructive.exchange.proved import Export, Format, Precision, comment, prepare
from constructive.exchange.table import function_for, table_for
from constructive.runtime.extras import require

# The names that the file itself relies on. Its other names are local, or begin with an underscore.
_TAKEN = ("np", "math", "ValueError", "hasattr", "set")

_FUNCTIONS = {
    "logistic": "1 / (1 + np.exp(-t))",
    "tanh": "np.tanh(t)",
    "atan": "np.arctan(t)",
    "erf": "np.vectorize(math.erf, otypes=[_FLOAT])(t)",
    "ramp": "np.clip(t, 0, 1)",
    "relu": "np.maximum(t, 0)",
    "sin(t)": "np.sin(t)",
    "cos(t)": "np.cos(t)",
}
_LOOK_UP = '''\
def _activation(t):
    """A polynomial on each piece. Only a point outside the domain can lead outside the table."""
    t = np.clip(t, _EDGES[0], _EDGES[-1])
    piece = np.searchsorted(_EDGES[1:-1], t, "right")
    centres, scales, *coefficients = _PIECES.T
    s = (t - centres[piece]) * scales[piece]
    total = np.zeros_like(t)
    for coefficient in coefficients:
        total = total * s + coefficient[piece]
    return total
'''

_SIGMOID = "x @ _WEIGHTS.T + _BIASES"
_GAUSSIAN = "-0.5 * np.square((x[..., None, :] - _CENTRES) / _WIDTHS).sum(axis=-1)"
_NETWORK = '''\
def {name}(x):
    """The network at points of shape {shape}. Labelled points are read by name.

    The points are not checked against the domain.
    """
    if hasattr(x, "keys") and set(_INPUTS).intersection(x.keys()):
        x = np.stack([x[label] for label in _INPUTS], axis=-1)
    # The bound has no room for rounding the points, so they are kept in float64.
    x = np.asarray(x).astype(np.float64, casting="safe", copy=False)
{lift}\
    if x.shape[-1:] != ({n},):
        raise ValueError(f"the points must have shape (points, {n}), not {{x.shape}}")
    with np.errstate(over="ignore", under="ignore"):
        t = {argument}
        return _activation(t.astype(_FLOAT, copy=False)) @ _COEFFICIENTS.T + _OFFSET
'''


def to_python(
    cert: Claimant, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> str:
    """The text of a module that defines `name(x)`. Its bound rests on the accuracy of NumPy's functions."""
    return _write(prepare(cert, FORMAT.scope, name, precision, timeout))


def to_torch(cert: Claimant, *, precision: Precision | None = None, timeout: float | None = 60) -> Any:
    """A frozen `torch.nn.Sequential` from shape (points, n) to (points, m). `.claim` says what is proved of it."""
    require("torch", "torch")
    from constructive.exchange.torch_layers import sequential

    return sequential(prepare(cert, "runtime", "network", precision, timeout))


def _write(job: Export) -> str:
    if keyword.iskeyword(job.name) or job.name in _TAKEN:
        raise InputError(f"{job.name} is reserved in the Python file: choose another name")
    network, table_error = job.claim.network, None
    if isinstance(network, Network):
        arrays, argument = {"weights": network.weights, "biases": network.biases}, _SIGMOID
        function = function_for(network.activation, _FUNCTIONS) if network.neurons else "t"
    else:
        arrays, argument = {"centres": network.centres, "widths": network.widths}, _GAUSSIAN
        function = "np.exp(t)"
    arrays |= {"coefficients": network.coefficients, "offset": network.offset}
    activation = f"def _activation(t):\n    return {function}\n"
    if isinstance(network, Network) and not function:
        table = table_for(job, network)
        arrays |= {"edges": table.edges, "pieces": table.rows}
        activation, table_error = _LOOK_UP, table.tolerance
    header = ["A certified network, written by constructive.", "", *job.statement(), ""]
    header.append(job.caveat("NumPy", table_error))
    single = network.inputs == 1
    evaluation = _NETWORK.format(
        name=job.name,
        n=network.inputs,
        shape="(points,) or (points, 1)" if single else f"(points, {network.inputs})",
        lift="    if x.ndim < 2:\n        x = x[..., None]\n" * single,
        argument=argument,
    )
    return (
        comment(header, "# ")
        + "\n\n"
        + "import math\n\n" * ("math.erf" in activation)
        + f"import numpy as np\n\n_FLOAT = np.{job.precision}\n_INPUTS = {job.claim.problem.domain.names!a}\n"
        + "".join(_array(job, label, values) for label, values in arrays.items())
        + f"\n\n{activation}\n\n{evaluation}"
    )


def _array(job: Export, label: str, values: Array) -> str:
    return f"_{label.upper()} = np.array([\n{job.lines(values, repr)}], _FLOAT).reshape({values.shape})\n"


FORMAT = Format("runtime", _write)
