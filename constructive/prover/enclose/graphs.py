"""Taylor models of expression graphs that have vector nodes (proofs/models.md)."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from constructive.formula import Formula
from constructive.formula.activation import Activation, activation_formula
from constructive.formula.tree import ARITHMETIC
from constructive.formula.vectors import Affine, Gaussians, hidden_layers, is_vector, length
from constructive.prover.enclose.activations import fit_activation
from constructive.prover.enclose.basis import Basis
from constructive.prover.enclose.formulas import Modeller, Value
from constructive.prover.enclose.interpolant import spare_nodes
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.model import AXES, TaylorModel
from constructive.prover.enclose.ranges import activation_image, constant, rounding_error
from constructive.prover.enclose.rounding import Array
from constructive.prover.enclose.vectors import VectorModel, stacked
from constructive.runtime.budget import NEVER, Deadline

_LEAST_WEIGHT = 1e-200  # of an axis, so that a truncation is never put down to rounding
_hidden_layers = functools.lru_cache(maxsize=64)(hidden_layers)


class GraphModeller(Modeller):
    """A `Modeller` that also takes vector nodes, whose values are `VectorModel`s.

    A chain of operations on single numbers keeps a scalar `Value` instead, whose remainder is told apart by axis.
    """

    def __init__(
        self,
        terms: Basis,
        variables: Mapping[str, Value],
        sides: Mapping[Formula, NDArray[np.int8]] | None = None,
    ) -> None:
        super().__init__(terms, variables, sides)
        self._cells = max(value.model.coefficients.shape[1] for value in variables.values())
        # A symbol must stand for one thing in the whole graph, so new ones are numbered from here.
        self._symbols_in_use = 0
        # This is a hint: how much of the activations' errors so far each axis would shrink.
        self._axis_weights: Array = np.zeros((terms.variables + 1, self._cells))
        self._axis_weights[AXES] = _LEAST_WEIGHT

    def __call__(self, *formulas: Formula, deadline: Deadline = NEVER) -> list[Value]:
        self._hidden_layers = _hidden_layers(formulas)
        return super().__call__(*formulas, deadline=deadline)

    def _constant(self, node: Formula) -> Any:
        if not is_vector(node):
            return super()._constant(node)
        if length(node) == 1:
            entry = Interval(constant(node).lo[0], constant(node).hi[0])
            return Value(TaylorModel.constant(self.terms, entry), entry)
        centre, radius = (np.broadcast_to(part, (self._cells, length(node))) for part in constant(node).ball())
        return VectorModel.padded(self.terms.constant, centre[None], np.zeros_like(radius), radius)

    def _node(self, node: Formula, *args: Any) -> Any:
        if node.op == "component":
            return self._component(args[0], node.value)
        if not is_vector(node):
            return super()._node(node, *args)
        if length(node) == 1 and node.op not in ("affine", "gaussians") and all(isinstance(a, Value) for a in args):
            return self._one_entry(node, *args)
        args = tuple(map(self._as_vector, args))
        if node.op == "stack":
            return stacked(args)
        if node.op == "entrywise":
            return ARITHMETIC[node.value](*args)
        if node.op == "computed":
            return args[0].widened(rounding_error(node, args[-1].mag))
        if node.op == "affine":
            return self._affine(node, args[0])
        if node.op == "gaussians":
            return self._gaussians(node.value, args[0])
        return self._activation(node.value, args[0])

    def _one_entry(self, node: Formula, *args: Value) -> Value:
        """The one entry of a stack, an entrywise operation, a `computed` node or an activation."""
        u = args[0]
        if node.op == "stack":
            return u
        if node.op == "entrywise":
            return Value(ARITHMETIC[node.value](u.model, args[1].model))
        if node.op == "computed":  # It is not that of an affine map, whose value is always a `VectorModel`.
            error = rounding_error(node, u.range().mag)
            model = TaylorModel.padded(u.model.support, u.model.coefficients, u.model.remainder_by_axis, error)
            self._note_culprits(model, u.model)
            return Value(model)
        inner = Modeller(self.terms, {"t": Value(u.model, u.range())})
        (value,) = inner(activation_formula(node.value))
        self.culprits = self.culprits + inner.culprits
        return value

    def _as_vector(self, value: Value | VectorModel) -> VectorModel:
        return value if isinstance(value, VectorModel) else VectorModel.of_scalar(value.model, self._cells)

    def _component(self, v: Value | VectorModel, index: int) -> Value:
        if isinstance(v, Value):
            return Value(v.model, v.range())
        model = v.scalar(index, self._axis_weights)
        return Value(model, model.range())

    def _affine(self, node: Formula, v: VectorModel) -> VectorModel:
        # Symbols pay only if a later layer lets their terms cancel.
        image = v.mapped(node.value, self._symbols_in_use if node in self._hidden_layers else None)
        self._symbols_in_use = max(self._symbols_in_use, len(image.symbols))
        return image

    def _gaussians(self, layer: Gaussians, v: VectorModel) -> VectorModel:
        entries = {name: self._component(v, j) for j, name in enumerate(layer.names)}
        if not layer.formulas:
            return v.mapped(Affine(layer.centres, []), None)  # This is a vector with no entries.
        units = Modeller(self.terms, entries)(*layer.formulas)
        return stacked([self._as_vector(unit) for unit in units])

    def _activation(self, activation: Activation, z: VectorModel) -> VectorModel:
        if activation == "relu":
            image, own_errors = z.rectified()
        else:
            centre, radius = z.rows[0].ravel(), z.radius.ravel()
            fit = fit_activation(activation, centre, radius, self.terms.degree, spare_nodes(self.terms.variables))
            bounds = activation_image(activation, Interval.around(centre, radius))
            image, own_errors = z.through(fit.or_range(bounds))
        self._axis_weights[AXES] += z.axis_weights(own_errors)
        return image
