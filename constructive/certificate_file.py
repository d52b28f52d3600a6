"""A certificate as JSON, in format 2: docs/certificate.md."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NoReturn

import msgspec
import numpy as np

from constructive import limits
from constructive.claim import Arithmetic, Claim
from constructive.decimals import positive
from constructive.describe import limits_of
from constructive.display import shortened
from constructive.errors import InputError
from constructive.formula.format1 import Migration
from constructive.formula.printer import number_text
from constructive.network import AnyNetwork, Network, RBFNetwork
from constructive.problem import Problem

FORMAT = 2
_GAUSSIAN = "gaussian"


class _Network(msgspec.Struct, forbid_unknown_fields=True):
    activation: str
    coefficients: list[float | list[float]]
    offset: float | list[float]
    weights: list[list[float]] | None = None
    biases: list[float] | None = None
    centres: list[list[float]] | None = None
    widths: list[list[float]] | None = None


class _Limit(msgspec.Struct, forbid_unknown_fields=True):
    of: str
    at: str
    value: str


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: float  # some programs write 1 as 1.0
    function: str | list[str]
    domain: dict[str, tuple[str, str]]
    eps: msgspec.Raw  # a decimal means the decimal typed, which a float would lose
    bound: float | list[float]
    network: _Network
    inputs: list[str] | None = None  # JSON promises nothing about the order of the domain's keys
    where: list[str] = []
    arithmetic: Arithmetic = "float64"
    limits: list[_Limit] = []
    grid: msgspec.Raw = msgspec.Raw(b"[]")


def encode(claim: Claim, splits: Sequence[int]) -> bytes:
    """The claim first, then the network and the grid, each array on one line."""
    problem, network = claim.problem, claim.network
    eps = [_exact_number(value) for value in claim.eps]
    bound = [float(value) for value in claim.bound]
    single = isinstance(problem.function, str)
    arrays = ("weights", "biases") if isinstance(network, Network) else ("centres", "widths")
    content = {
        "format": FORMAT,
        "function": problem.function,
        "inputs": problem.domain.names,
        "domain": dict(problem.domain),
        "where": problem.domain.where,
        "limits": limits_of(problem),
        "eps": eps[0] if single else eps,
        "bound": bound[0] if single else bound,
        "arithmetic": claim.arithmetic,
        "network": {
            "activation": network.activation if isinstance(network, Network) else _GAUSSIAN,
            **{key: getattr(network, key).tolist() for key in (*arrays, "coefficients", "offset")},
        },
        "grid": [int(split) for split in splits],
    }
    data = _laid_out(content, b"\n") + b"\n"
    if len(data) > limits.FILE_SIZE:
        raise InputError(f"the certificate is larger than the limit of {limits.FILE_SIZE >> 20} MiB")
    return data


def _one_line(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=0)


def _laid_out(value: object, newline: bytes) -> bytes:
    if not isinstance(value, dict):
        return _one_line(value)
    inner = newline + b"  "
    entries = (inner + _one_line(key) + b": " + _laid_out(item, inner) for key, item in value.items())
    return b"{" + b",".join(entries) + newline + b"}"


def _exact_number(value: Fraction) -> float | str:
    """A JSON number if any program would write the same decimal again, else text."""
    return float(value) if Fraction(repr(float(value))) == value else number_text(value)


def decode(data: bytes) -> tuple[Claim, tuple[int, ...]]:
    """The claim and the grid. Raise InputError for whatever could be read in two ways."""
    file = _read(data)
    names = list(file.domain) if file.inputs is None else file.inputs
    if sorted(names) != sorted(file.domain):
        raise InputError("`inputs` must list each variable of `domain` once")
    problem = Problem.of(file.function, {name: file.domain[name] for name in names}, file.where)
    claim = Claim(
        problem,
        _network(file.network, len(names)),
        tuple(positive(value, "eps") for value in _each(_eps(file), problem)),
        _each(file.bound, problem),
        file.arithmetic,
    )
    try:
        return claim, msgspec.json.decode(file.grid, type=tuple[int, ...])
    except msgspec.ValidationError:  # the grid is only a hint
        return claim, ()


def _read(data: bytes) -> _File:
    try:
        text = data.decode(json.detect_encoding(data))
        if text.count("[") + text.count("{") > 3 * limits.NEURONS:  # each would take memory far beyond its text
            raise InputError(f"it has more arrays than any network within the limit of {limits.NEURONS:,} neurons")
        # msgspec would let the last of two equal keys win, so the standard parser looks first.
        outline = json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_not_finite)
        if not isinstance(outline, dict) or "format" not in outline:
            raise InputError("it is not a JSON object with a `format`")
        if (found := outline.pop("format")) not in (1, FORMAT):
            raise InputError(f"it has format {shortened(repr(found), 20)}; this version reads formats 1 and {FORMAT}")
        del outline
        file = msgspec.json.decode(text, type=_File)
        return _migrated(file) if file.format == 1 else file
    except RecursionError:
        raise InputError("it is nested too deeply") from None
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(shortened(str(error))) from None
    except (ValueError, msgspec.DecodeError) as error:
        raise InputError(f"it is not JSON: {error}") from None


def _migrated(file: _File) -> _File:
    """A file of format 1 as one of format 2. The keys are the same, and only the texts change."""
    migration = Migration(file.domain)

    def each(value: Any, migrate: Callable[[str], str]) -> Any:
        if isinstance(value, list):
            return [migrate(item) if isinstance(item, str) else item for item in value]
        return migrate(value) if isinstance(value, str) else value

    domain = {
        migration.name(name): (migration.constant(low), migration.constant(high))
        for name, (low, high) in file.domain.items()
    }
    if len(domain) < len(file.domain):
        raise InputError("the domain names a variable twice")
    return msgspec.structs.replace(
        file,
        format=FORMAT,
        function=each(file.function, migration.formula),
        inputs=each(file.inputs, migration.name),
        domain=domain,
        where=each(file.where, migration.inequality),
        eps=msgspec.Raw(json.dumps(each(_eps(file), migration.constant)).encode()),
        network=msgspec.structs.replace(file.network, activation=migration.activation(file.network.activation)),
    )


def _eps(file: _File) -> Any:
    """The file's eps, with each number as its text."""
    return json.loads(bytes(file.eps), parse_float=str, parse_int=str)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"the key {key!r} is repeated")
    return dict(pairs)


def _not_finite(word: str) -> NoReturn:
    raise InputError(f"it holds {word}, and every number must be finite")


def _each(value: Any, problem: Problem) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list) else (value,) * len(problem.formulas)


def _network(stored: _Network, inputs: int) -> AnyNetwork:
    def matrix(rows: list[list[float]]) -> Any:
        return rows or np.empty((0, inputs))

    coefficients: Any = stored.coefficients
    match stored:
        case _Network(activation, weights=list(weights), biases=list(biases), centres=None, widths=None):
            return Network(matrix(weights), biases, coefficients, stored.offset, activation)
        case _Network(centres=list(centres), widths=list(widths), weights=None, biases=None) if (
            stored.activation == _GAUSSIAN
        ):
            return RBFNetwork(matrix(centres), matrix(widths), coefficients, stored.offset)
    raise InputError(f'`network` must have weights and biases, or be "{_GAUSSIAN}" with centres and widths')
