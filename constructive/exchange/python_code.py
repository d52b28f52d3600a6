"""A Python file that needs only NumPy, and a PyTorch module."""

from __future__ import annotations

import itertools
import keyword
from collections.abc import Sequence
from typing import Any

from constructive.claims import elementary
from constructive.claims.claim import Claimant
from constructive.claims.network import Array
from constructive.claims.table import Table
from constructive.errors import InputError
from constructive.exchange.activations import Activations
from constructive.exchange.proved import Export, Format, Precision, comment, prepared
from constructive.exchange.writer import Writer, as_floats
from constructive.formula import Formula
from constructive.formula.vectors import Affine, Gaussians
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
    elementary.RECIPROCAL: "1 / np.maximum(t, _FLOAT(2.0**-100))",
    elementary.LOGARITHM: "np.log(np.maximum(t, _FLOAT(2.0**-100)))",
    elementary.ROOT: "np.sqrt(np.maximum(t, 0))",
    elementary.EXPONENTIAL: "np.exp(t)",
}
_LOOK_UP = '''\
def _look_up(t, edges, pieces):
    """A polynomial on each piece. Only a point outside the domain can lead outside the table."""
    t = np.clip(t, edges[0], edges[-1])
    piece = np.searchsorted(edges[1:-1], t, "right")
    centres, scales, *coefficients = pieces.T
    s = (t - centres[piece]) * scales[piece]
    total = np.zeros_like(t)
    for coefficient in coefficients:
        total = total * s + coefficient[piece]
    return total
'''

_OPERATORS = {"add": "+", "sub": "-", "mul": "*"}
_NETWORK = '''\
def {name}(x):
    """The network at points of shape {shape}. Labelled points are read by name.

    The points are not checked against the domain.
    """
    if hasattr(x, "keys") and set(_INPUTS).intersection(x.keys()):
        x = np.stack([x[label] for label in _INPUTS], axis=-1)
    x = np.asarray(x).astype(np.float64, casting="safe", copy=False)
{lift}\
    if x.shape[-1:] != ({n},):
        raise ValueError(f"the points must have shape (points, {n}), not {{x.shape}}")
    with np.errstate(over="ignore", under="ignore"):
{steps}
'''


def to_python(
    cert: Claimant, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> str:
    """The text of a module that defines `name(x)`. Its bound rests on the accuracy of NumPy's functions."""
    with prepared(cert, FORMAT.scope, name, precision, timeout) as job:
        return _write(job)


def to_torch(cert: Claimant, *, precision: Precision | None = None, timeout: float | None = 60) -> Any:
    """A frozen `torch.nn.Sequential` from shape (points, n) to (points, m). `.claim` says what is proved of it.

    It takes float32 points too. A change of its dtype proves the claim again, or raises InputError.
    """
    require("torch", "torch")
    from constructive.exchange.torch_layers import sequential

    with prepared(cert, "runtime", "network", precision, timeout) as job:
        return sequential(job)


def _write(job: Export) -> str:
    if keyword.iskeyword(job.name) or job.name in _TAKEN:
        raise InputError(f"{job.name} is reserved in the Python file: choose another name")
    return _Module(job).file()


class _Module(Writer[str]):
    """A value is the name of an array, whose last axis runs along the vector.

    A value takes over the name of an argument that nothing else uses, so that a deep network needs little memory.
    """

    def __init__(self, job: Export) -> None:
        super().__init__(job)
        self.activations, self.serial = Activations(job, _FUNCTIONS), itertools.count(1)
        self.data: list[str] = []
        self.functions: list[str] = []
        self.sigmas: dict[str, str] = {}  # the name of each activation's function
        self.kept = {"x"}  # the values that have several users
        self.steps = ["# The bound has no room for rounding the points, so they are kept in float64."]
        if job.rounds_data:
            self.steps = ["x = x.astype(_FLOAT, copy=False)"]

    def file(self) -> str:
        job, network = self.job, self.job.claim.network
        result = self.write_graph()
        self.steps.append(f"return {result}" if network.output_shape else f"return {result}[..., 0][()]")
        single = network.inputs == 1
        evaluation = _NETWORK.format(
            name=job.name,
            n=network.inputs,
            shape="(points,) or (points, 1)" if single else f"(points, {network.inputs})",
            lift="    if x.ndim < 2:\n        x = x[..., None]\n" * single,
            steps="\n".join(" " * 8 + step for step in self.steps),
        )
        functions = "\n\n".join([*[_LOOK_UP] * bool(self.activations.tables), *self.functions, evaluation])
        header = ["A certified network, written by constructive.", "", *job.statement(), ""]
        return (
            comment([*header, self.activations.caveat("NumPy")], "# ")
            + "\n\n"
            + "import math\n\n" * ("math.erf" in functions)
            + f"import numpy as np\n\n_FLOAT = np.{job.precision}\n_INPUTS = {self.names!a}\n"
            + "".join(self.data)
            + f"\n\n{functions}"
        )

    def array(self, label: str, values: Array) -> str:
        """Define a constant array, and return its name."""
        numbers = self.job.lines(values, repr)
        self.data.append(f"_{label} = np.array([\n{numbers}], _FLOAT).reshape({values.shape})\n")
        return f"_{label}"

    def step(self, expression: str, *args: str) -> str:
        name = next((arg for arg in args if arg not in self.kept), None) or f"v{next(self.serial)}"
        self.steps.append(f"{name} = {expression}")
        return name

    def shared(self, v: str) -> str:
        self.kept.add(v)
        return v

    def inputs(self, places: list[int]) -> str:
        return "x" if self.are_all_inputs(places) else self.step(f"x[..., {places}]")

    def constants(self, entries: Sequence[Formula]) -> str:
        values = self.array(f"CONSTANTS{next(self.serial)}", as_floats(entries))
        return self.step(f"np.tile({values}, (*x.shape[:-1], 1))")

    def stack(self, parts: list[str]) -> str:
        return self.step(f"np.concatenate([{', '.join(parts)}], axis=-1)", *parts)

    def affine(self, layer: Affine, v: str) -> str:
        k = next(self.serial)
        weights, biases = self.array(f"WEIGHTS{k}", layer.weights), self.array(f"BIASES{k}", layer.biases)
        return self.step(f"({v} @ {weights}.T + {biases}).astype(_FLOAT, copy=False)", v)

    def gaussians(self, layer: Gaussians, v: str) -> str:
        k = next(self.serial)
        centres, widths = self.array(f"CENTRES{k}", layer.centres), self.array(f"WIDTHS{k}", layer.widths)
        t = self.step(f"-0.5 * np.square(({v}[..., None, :] - {centres}) / {widths}).sum(axis=-1)", v)
        return self.step(f"np.exp({t}.astype(_FLOAT, copy=False))", t)

    def entrywise(self, op: str, left: str, right: str) -> str:
        return self.step(f"{left} {_OPERATORS[op]} {right}", left, right)

    def activation(self, activation: str, v: str) -> str:
        if activation not in self.sigmas:
            k = len(self.sigmas) + 1
            way = self.activations.way(activation)
            if isinstance(way, Table):
                way = f"_look_up(t, {self.array(f'EDGES{k}', way.edges)}, {self.array(f'PIECES{k}', way.rows)})"
            self.sigmas[activation] = f"_activation{k}"
            self.functions.append(f"def _activation{k}(t):\n    return {way}\n")
        return self.step(f"{self.sigmas[activation]}({v})", v)


FORMAT = Format("runtime", _write)
