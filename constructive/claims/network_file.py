"""A network as the `network` of a certificate's file: docs/certificate.md."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from constructive import limits
from constructive.claims.approximant import Approximant
from constructive.claims.deep_network import DeepNetwork, placeholders, require_inputs
from constructive.claims.inputs import real_array
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.polynomial import Basis, Polynomial
from constructive.claims.table import MOST_PIECES, Table, Tolerance, table_in
from constructive.errors import InputError
from constructive.formula import Formula, parse, vectors
from constructive.formula.activation import canonical
from constructive.formula.sample import Array
from constructive.formula.tree import substitute, walk

_GAUSSIAN = "gaussian"


class _Node(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """`of` has the numbers of earlier nodes and, in a stack, the text of scalars."""

    op: str
    of: list[int | str]
    activation: str | None = None
    weights: list[list[float]] | None = None
    biases: list[float] | None = None
    edges: list[float] | None = None
    pieces: list[list[float]] | None = None


class _Polynomial(msgspec.Struct, forbid_unknown_fields=True):
    """The fields of a `Polynomial`."""

    coefficients: tuple[float | tuple[float, ...], ...]
    powers: tuple[tuple[int, ...], ...]
    centre: tuple[float, ...]
    scale: tuple[float, ...]
    basis: Basis


class StoredNetwork(msgspec.Struct, forbid_unknown_fields=True):
    """The arrays of one hidden layer, or else `nodes`, or else a `polynomial`."""

    activation: str | None = None
    weights: list[list[float]] | None = None
    biases: list[float] | None = None
    centres: list[list[float]] | None = None
    widths: list[list[float]] | None = None
    coefficients: list[float | list[float]] | None = None
    offset: float | list[float] | None = None
    nodes: list[_Node] | None = None
    polynomial: _Polynomial | None = None


class NamedNetwork(StoredNetwork, forbid_unknown_fields=True, kw_only=True):
    """A network that a claim calls by name. `inputs` is their number, or their names; `nodes` call them x1, x2, …."""

    inputs: int | list[str]


def encode_named(network: Approximant) -> dict[str, Any]:
    variables = [x.value for x in placeholders(network.inputs)]
    return {"inputs": network.names or network.inputs} | encode_network(network.named(None), variables)


def decode_named(stored: NamedNetwork) -> Approximant:
    count, names = (stored.inputs, None) if isinstance(stored.inputs, int) else (len(stored.inputs), stored.inputs)
    require_inputs(count)
    network = decode_network(stored, [x.value for x in placeholders(count)])
    if network.inputs != count:
        raise InputError(f"a network's weights are for {network.inputs} inputs, but its `inputs` says {count}")
    return network.named(names)


def encode_network(network: Approximant, names: Sequence[str]) -> dict[str, Any]:
    """The network, with its inputs in the order of these variables."""
    network = network.bound_to(names)
    if isinstance(network, Network):
        arrays = ("weights", "biases", "coefficients", "offset")
        return {"activation": network.activation} | {key: getattr(network, key).tolist() for key in arrays}
    if isinstance(network, RBFNetwork):
        arrays = ("centres", "widths", "coefficients", "offset")
        return {"activation": _GAUSSIAN} | {key: getattr(network, key).tolist() for key in arrays}
    if isinstance(network, Polynomial):
        return {"polynomial": {key: getattr(network, key) for key in _Polynomial.__struct_fields__}}
    output = network.applied_to(vectors.inputs(names).args)
    numbers = {node: number for number, node in enumerate(filter(vectors.is_vector, walk([output])))}
    return {"nodes": [_encoded(node, [numbers[a] if a in numbers else str(a) for a in node.args]) for node in numbers]}


def _encoded(node: Formula, of: list[int | str]) -> _Node:
    if node.op == "affine":
        return _Node("affine", of, weights=node.value.weights.tolist(), biases=node.value.biases.tolist())
    if node.op == "activation" and (table := table_in(node.value, "float64")):
        return _Node("table", of, edges=table.edges.tolist(), pieces=table.rows.tolist())
    if node.op == "activation":
        return _Node("activation", of, activation=node.value)
    return _Node(node.value if node.op == "entrywise" else node.op, of)


def decode_network(stored: StoredNetwork, names: Sequence[str]) -> Approximant:
    def matrix(rows: Any) -> Any:
        return rows or np.empty((0, len(names)))

    fields = {key: value for key in StoredNetwork.__struct_fields__ if (value := getattr(stored, key)) is not None}
    if fields.keys() == {"nodes"}:
        return _deep_network(fields["nodes"], names)
    if fields.keys() == {"polynomial"}:
        return Polynomial(**msgspec.structs.asdict(fields["polynomial"]))
    outer = fields.pop("coefficients", None), fields.pop("offset", None)
    if None not in outer and fields.keys() == {"activation", "weights", "biases"}:
        return Network(matrix(fields["weights"]), fields["biases"], *outer, fields["activation"])
    if None not in outer and fields.keys() == {"activation", "centres", "widths"} and stored.activation == _GAUSSIAN:
        return RBFNetwork(matrix(fields["centres"]), matrix(fields["widths"]), *outer)
    raise InputError(
        "`network` must have `nodes` or `polynomial` alone, or an activation, coefficients and an offset with either"
        f' weights and biases or, if it is "{_GAUSSIAN}", centres and widths'
    )


def _deep_network(stored: list[_Node], names: Sequence[str]) -> DeepNetwork:
    if not 0 < len(stored) <= limits.NODES:
        raise InputError(f"`nodes` must have from 1 to the limit of {limits.NODES:,} entries, not {len(stored):,}")
    inputs = dict(zip(names, placeholders(len(names)), strict=True))
    nodes: list[Formula] = []
    for node in stored:
        if len(node.of) > limits.WIDTH or any(isinstance(a, int) and not 0 <= a < len(nodes) for a in node.of):
            raise InputError(f"node {len(nodes)} must be made of earlier nodes, and of at most {limits.WIDTH:,}")
        args = [nodes[a] if isinstance(a, int) else substitute(parse(a, names), inputs) for a in node.of]
        nodes.append(_decoded(node, args, len(nodes)))
    # A node that counts for nothing could show a reader a network other than the one that is checked.
    if not set(nodes) <= set(walk(nodes[-1:])):
        raise InputError("`nodes` has one that does not lead to the last, which is the output")
    # Equal nodes become one, with one rounding error, whereas two sums that are written apart may round apart.
    layers = [node for node in nodes if node.op != "stack"]
    if len(set(layers)) < len(layers):
        raise InputError("`nodes` has the same operation on the same arguments twice: refer to the first instead")
    return DeepNetwork(nodes[-1], len(names))


def _decoded(node: _Node, args: list[Formula], number: int) -> Formula:
    match node:
        case _Node("stack", [_, *_], None, None, None, None, None):
            return vectors.stack(args)
        case _Node("affine", [int()], None, list(weights), list(biases), None, None):
            return vectors.affine(args[0], real_array(weights, "a layer's weights"), biases)
        case _Node("activation", [int()], str(activation), None, None, None, None):
            return vectors.activated(args[0], canonical(activation))
        case _Node("add" | "sub" | "mul", [int(), int()], None, None, None, None, None):
            return vectors.entrywise(node.op, *args)
        case _Node("table", [int()], None, None, None, list(edges), list(pieces)):
            return vectors.activated(args[0], _table(np.array(edges), real_array(pieces, "a table's pieces")))
    raise InputError(
        f"node {number} is not a stack, affine, activation, table, add, sub or mul with the keys of its kind"
    )


def _table(edges: Array, rows: Array) -> Formula:
    if not (0 < len(rows) == len(edges) - 1 <= MOST_PIECES and rows.shape[1] > 3):
        raise InputError(f"a table needs 1 to {MOST_PIECES:,} pieces of at least four numbers, and one more edge")
    table = Table.of(edges, rows, Tolerance.of_a_formula("float64"))
    if not (all(piece.is_well_formed for piece in table.pieces) and table_in(table.formula, "float64")):
        raise InputError("a table has a piece that is empty or not well formed, or whose numbers are too large")
    return table.formula
