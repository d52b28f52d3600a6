"""Requirements for a builder that knows nothing of them: its hidden layers stay, and its last layer is solved anew."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from constructive.builders.goal import Builder, Candidates
from constructive.builders.minimax import norm
from constructive.builders.requirements.margins import Margins, Requirements
from constructive.builders.requirements.steps import Model
from constructive.builders.samples import around, spread
from constructive.claims.approximant import Approximant
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.network import Network
from constructive.errors import NotReached
from constructive.formula.sample import Array, sample_vector
from constructive.formula.tree import ZERO, Formula
from constructive.formula.vectors import affine, length
from constructive.runtime.budget import Deadline, report

# All tuned. They affect speed and size, never the truth of a bound.
_POINTS = 2000  # for each variable
_MOST_GROUPS = 48  # of a staircase's steps, whose heights move together
_POWERS = (2, 2, 2, 4, 4, 8, 8, 16, 16, 32, 32, 32, 64, 64, 64)
_ENOUGH = 0.8  # a load that leaves room for what lies between the points
_CLOSER, _TRIES = 0.4, 5  # multiplies the builder's margin if its network cannot be adjusted, at most so often


class Adjusted:
    """A `Builder` around one whose networks are a `Network` or a `DeepNetwork` that ends in an affine map."""

    def __init__(self, builder: Builder, requirements: Requirements) -> None:
        self._builder, self._requirements = builder, requirements
        self.goal, self.proof_work = replace(builder.goal), builder.proof_work
        self._obstacle = ""

    @property
    def deadline(self) -> Deadline:
        return self._builder.deadline

    @deadline.setter
    def deadline(self, deadline: Deadline) -> None:
        self._builder.deadline = deadline

    def closest(self) -> Approximant | None:
        return self._builder.closest()

    def candidates(self) -> Candidates:
        domain, inner = self.goal.problem.domain, self._builder.candidates()
        points, tries = spread(domain, _POINTS * len(domain)), 0
        network = next(inner)
        with contextlib.suppress(StopIteration):
            while True:
                adjusted = self._adjusted(network, self._requirements.at(points))
                if adjusted is None:
                    if (tries := tries + 1) > _TRIES:
                        raise NotReached(
                            f"no last layer for these hidden units meets {self._obstacle}",
                            advice="the method compact, with one layer, moves its units to meet requirements",
                        )
                    self._builder.goal.margin *= _CLOSER
                    network = inner.send(points[:0])
                    continue
                margin = self.goal.margin
                suspects = yield adjusted
                if suspects is not None:
                    points = np.vstack([points, around(domain, suspects[:4], 12), suspects[4:64]])
                self._builder.goal.margin *= self.goal.margin / margin
                if suspects is None or self.goal.margin < margin or self._errs(network, suspects):
                    network = inner.send(suspects)

    def _errs(self, network: Approximant, points: Array) -> bool:
        """Whether the builder's own network is worse at one of the points than it was meant to be."""
        values = self.goal.problem.sample(points)
        shares = np.abs(network.sample(points) - values) / self.goal.tolerance(values)
        return bool((shares > math.sqrt(self._builder.goal.margin)).any())

    def _adjusted(self, network: Approximant, margins: Margins) -> Approximant | None:
        """The network as it is, or with another last layer, if that seems to meet every margin."""
        report(f"meeting the requirements: {network.neurons:,} neurons")
        requirements, layer = self._requirements, _LastLayer(network)
        basis, start = (jets_of(vector, margins, self.deadline) for vector in (layer.features, layer.outputs))
        first = start[np.arange(len(start)), requirements.outputs]

        def jets(change: Array) -> Array:
            return first + np.einsum("tu,tup->tp", change[requirements.outputs], basis)

        def loads(change: Array) -> Array:
            return np.maximum(margins.loads(jets(change)), 0)

        change = np.zeros((network.outputs, basis.shape[1]))
        is_required = np.array(list(map(bool, requirements.sources)))
        if (margins.values(first)[is_required] <= 0).all() and loads(change)[~is_required].max() < 1:
            return network
        for power in _POWERS:
            self.deadline.enforce()
            model = Model.near(margins, jets(change), power)
            columns = model.columns(basis).reshape(change.size, -1)
            sizes = np.linalg.norm(columns, axis=1) + 1e-300
            wanted = model.aims - (model.rows * jets(change)).sum(axis=1).ravel()
            step = (np.linalg.lstsq(columns.T / sizes, wanted, 1e-11)[0] / sizes).reshape(change.shape)
            change = min((change + share * step for share in (0, 0.1, 0.3, 1, 2)), key=lambda c: norm(loads(c), power))
            if loads(change).max() < _ENOUGH * self.goal.margin:
                break
        worst = loads(change).max(axis=1)
        self._obstacle = requirements.sources[np.where(is_required, worst, -1).argmax()]
        return layer.changed(change, self.goal.rounded) if worst.max() < self.goal.margin else None


def jets_of(vector: Formula, margins: Margins, deadline: Deadline) -> Array:
    """Each jet of each entry of a vector in the placeholders, and of a constant: (jets, entries + 1, points)."""
    requirements = margins.requirements
    names = [x.value for x in placeholders(len(requirements.goal.problem.domain))]
    basis = np.zeros((len(margins.of_f), length(vector) + 1, margins.of_f.shape[1]))
    for row, jet in zip(basis, requirements.jets, strict=True):
        deadline.enforce()
        if (formula := jet.of(vector, names)) is not ZERO:
            row[:-1] = sample_vector(formula, names, margins.places[jet.args]).T
        row[-1] = not any(jet.orders)
    return np.nan_to_num(basis, posinf=0, neginf=0)


class _LastLayer:
    """The outputs are an affine map of the last hidden layer. A change adds multiples of `features`, and a constant."""

    def __init__(self, network: Approximant) -> None:
        self._network, self.outputs = network, network.applied_to(placeholders(network.inputs))
        (self._hidden,), weights = self.outputs.args, self.outputs.value.weights
        count = weights.shape[1]
        self._groups = np.eye(count) if count <= _MOST_GROUPS else np.zeros((_MOST_GROUPS, count))
        if count > _MOST_GROUPS:
            heights = weights[np.abs(weights).argmax(axis=0), np.arange(count)]
            self._groups[np.arange(count) * _MOST_GROUPS // count, np.arange(count)] = heights
        self.features = affine(self._hidden, self._groups, np.zeros(len(self._groups)))

    def changed(self, change: Array, rounded: Callable[[Array], Array]) -> Approximant:
        network, old = self._network, self.outputs.value
        weights, biases = rounded(old.weights + change[:, :-1] @ self._groups), rounded(old.biases + change[:, -1])
        if not isinstance(network, Network):
            return DeepNetwork(affine(self._hidden, weights, biases), network.inputs)
        shape = network.output_shape
        return replace(network, coefficients=weights.reshape(*shape, -1), offset=biases.reshape(shape))
