"""A graph as a list of steps, which is made once and run many times."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from constructive.formula.tree import Formula, walk
from constructive.runtime.budget import tick


class _Step(NamedTuple):
    """The function takes the values at the places `first` and `others`, and its result goes to the place `target`."""

    function: Callable[..., Any]
    target: int
    first: int
    others: tuple[int, ...]


class Program:
    """Computes `output` from the values of the `inputs`, in the order of `walk`.

    `constant` gives the value of each largest part without variables, once. Any other node is its `function` of the
    values of its `arguments`. A value is dropped after its last use.
    """

    def __init__(
        self,
        output: Formula,
        inputs: Sequence[Formula],
        constant: Callable[[Formula], Any],
        function: Callable[[Formula], Callable[..., Any]],
        arguments: Callable[[Formula], Sequence[Formula]] = operator.attrgetter("args"),
    ) -> None:
        places = {node: place for place, node in enumerate(inputs)}
        nodes = [node for node in walk([output], into_constants=False) if node not in places]
        last_user = {arg: node for node in nodes if node.variables for arg in arguments(node)}
        self._start: list[Any] = [None] * len(inputs)
        self._steps: list[_Step] = []
        free: list[int] = []  # the places of values that are no longer needed
        for node in nodes:
            tick()
            if node not in last_user and node is not output:
                continue
            if not node.variables:
                places[node] = len(self._start)
                self._start.append(constant(node))
                continue
            args = arguments(node)
            spent = {places[arg] for arg in args if last_user[arg] is node and arg.variables}
            free += [place for place in spent if place >= len(inputs)]
            if not free:
                free.append(len(self._start))
                self._start.append(None)
            places[node] = free.pop()
            first, *others = [places[arg] for arg in args]
            self._steps.append(_Step(function(node), places[node], first, tuple(others)))
        self._result = places[output]

    def __call__(self, *inputs: Any) -> Any:
        values = self._start.copy()
        values[: len(inputs)] = inputs
        for function, target, first, others in self._steps:
            tick()
            if not others:
                values[target] = function(values[first])
            elif len(others) == 1:
                values[target] = function(values[first], values[others[0]])
            else:
                values[target] = function(values[first], *[values[other] for other in others])
        return values[self._result]
