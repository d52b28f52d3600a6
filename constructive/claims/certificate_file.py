"""A certificate as JSON, in format 2: docs/certificate.md."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NoReturn

import msgspec

from constructive import limits
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.claim import Approximation, Claim, Proposition
from constructive.claims.describe import limits_of
from constructive.claims.domain import Domain, network_name
from constructive.claims.network_file import (
    NamedNetwork,
    StoredNetwork,
    decode_named,
    decode_network,
    encode_named,
    encode_network,
)
from constructive.claims.problem import Problem
from constructive.claims.tolerance import tolerances
from constructive.errors import InputError
from constructive.formula.format1 import Migration
from constructive.formula.printer import number_text
from constructive.runtime.display import shortened

FORMAT = 2


class _Limit(msgspec.Struct, forbid_unknown_fields=True):
    of: str
    at: str
    value: str


class _File(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """What the file of any claim has."""

    format: float  # some programs write 2 as 2.0
    domain: dict[str, tuple[str, str]]
    inputs: list[str] | None = None  # JSON promises nothing about the order of the domain's keys
    where: list[str] = []
    limits: list[_Limit] = []
    grid: msgspec.Raw = msgspec.Raw(b"[]")


class _PropositionFile(_File, kw_only=True):
    claim: str | list[str]
    networks: dict[str, NamedNetwork] = {}


class _ApproximationFile(_File, kw_only=True):
    function: str | list[str]
    eps: msgspec.Raw  # a decimal means the decimal typed, which a float would lose
    rtol: msgspec.Raw = msgspec.Raw(b"0")
    require: list[str] = []
    bound: float | list[float]
    network: StoredNetwork
    arithmetic: Arithmetic = "float64"


def encode(claim: Claim, splits: Sequence[int]) -> bytes:
    """The claim first, then the network and the grid, each array on one line."""
    problem = claim.problem
    content: dict[str, Any] = {
        "format": FORMAT,
        "claim" if isinstance(claim, Proposition) else "function": problem.function,
        "inputs": problem.domain.names,
        "domain": dict(problem.domain),
        "where": problem.domain.where,
        "limits": limits_of(problem),
    }
    if isinstance(claim, Approximation):
        figures = {"eps": map(_exact_number, claim.eps), "rtol": map(_exact_number, claim.rtol)}
        for key, numbers in (figures | {"bound": map(float, claim.bound)}).items():
            if values := list(numbers):
                content[key] = values[0] if isinstance(problem.function, str) else values
        if claim.require:
            content["require"] = claim.require
        content |= {"arithmetic": claim.arithmetic, "network": encode_network(claim.network, problem.domain.names)}
    elif problem.networks:
        content["networks"] = {name: encode_named(network) for name, network in problem.networks.items()}
    content["grid"] = [int(split) for split in splits]
    data = _laid_out(content, b"\n") + b"\n"
    if len(data) > limits.FILE_SIZE:
        raise InputError(f"the certificate is larger than the limit of {limits.FILE_SIZE >> 20} MiB")
    return data


def _one_line(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=0)


def _laid_out(value: object, newline: bytes) -> bytes:
    inner = newline + b"  "
    if isinstance(value, list) and value and isinstance(value[0], msgspec.Struct):  # a node to a line
        return b"[" + b",".join(inner + _one_line(node) for node in value) + newline + b"]"
    if not isinstance(value, dict):
        return _one_line(value)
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
    ranges = {name: file.domain[name] for name in names}
    claim = _proposition(file, ranges) if isinstance(file, _PropositionFile) else _approximation(file, ranges)
    try:
        return claim, msgspec.json.decode(file.grid, type=tuple[int, ...])
    except msgspec.ValidationError:  # the grid is only a hint
        return claim, ()


def _proposition(file: _PropositionFile, ranges: dict[str, tuple[str, str]]) -> Proposition:
    networks = {network_name(name): decode_named(stored) for name, stored in file.networks.items()}
    texts = [file.claim] if isinstance(file.claim, str) else file.claim
    proposition = Proposition.of(texts, Domain(ranges, file.where, networks), networks)
    # A network that counts for nothing could show a reader another claim than the one that is checked.
    if idle := file.networks.keys() - proposition.problem.networks.keys():
        raise InputError(f"`networks` has {min(idle)!r}, which the claim does not call by that name")
    return proposition


def _approximation(file: _ApproximationFile, ranges: dict[str, tuple[str, str]]) -> Approximation:
    domain = Domain(ranges, file.where)
    problem = Problem.of(file.function, domain)
    eps, rtol = tolerances(_each(_as_texts(file.eps), problem), _each(_as_texts(file.rtol), problem))
    network = decode_network(file.network, domain.names)
    claim = Approximation(problem, network, eps, _each(file.bound, problem), file.arithmetic, rtol, tuple(file.require))
    # Requirements are read now, so that a faulty one is found, and each is shown as it was understood.
    return replace(claim, require=claim.requirements.problem.texts) if claim.requirements else claim


def _read(data: bytes) -> _PropositionFile | _ApproximationFile:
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
        is_proposition = found == FORMAT and "claim" in outline
        del outline
        if is_proposition:
            return msgspec.json.decode(text, type=_PropositionFile)
        file = msgspec.json.decode(text, type=_ApproximationFile)
        return _migrated(file) if file.format == 1 else file
    except RecursionError:
        raise InputError("it is nested too deeply") from None
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(shortened(str(error))) from None
    except (ValueError, msgspec.DecodeError) as error:
        raise InputError(f"it is not JSON: {error}") from None


def _migrated(file: _ApproximationFile) -> _ApproximationFile:
    """A file of format 1 as one of format 2. The keys are the same, and only the texts change."""
    if file.network.activation is None:
        raise InputError("in format 1 a network has one hidden layer, with an `activation`")
    if file.require or _as_texts(file.rtol) != "0":
        raise InputError("format 1 has no `rtol` or `require`")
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
        eps=msgspec.Raw(json.dumps(each(_as_texts(file.eps), migration.constant)).encode()),
        network=msgspec.structs.replace(file.network, activation=migration.activation(file.network.activation)),
    )


def _as_texts(numbers: msgspec.Raw) -> Any:
    """The value, with each number as its text."""
    return json.loads(bytes(numbers), parse_float=str, parse_int=str)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"the key {key!r} is repeated")
    return dict(pairs)


def _not_finite(word: str) -> NoReturn:
    raise InputError(f"it holds {word}, and every number must be finite")


def _each(value: Any, problem: Problem) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list) else (value,) * len(problem.formulas)
