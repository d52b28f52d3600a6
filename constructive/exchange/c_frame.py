"""The statements of an exported C function, laid out for one point or for many, and the arrays that they need.

A statement is written once, for one point. `@3[i]` in it is entry i of a stored vector, and `$T` is the type. For many
points, each run of statements gets an innermost loop over the points of a block, which is what a compiler vectorises.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_STORED = re.compile(r"(@\d+)\[([^\[\]]+)\]")
_OUTSIDE = re.compile(r"\b([xy])\[([^\[\]]+)\]")
_COPY = re.compile(r"\S+ = \S+;")

Loop = tuple[str, int]  # an index and its count


class Vector(NamedTuple):
    """After the statements in `steps`, the expression `entry` is entry i. `array` names it if it is in memory.

    A vector with one entry has no steps and no i. It `may_be_a_product` if a compiler could fuse it into a sum.
    """

    length: int
    steps: Sequence[str]
    entry: str
    array: str = ""
    may_be_a_product: bool = False
    is_nonzero: bool = False  # it is one constant, and not 0

    @classmethod
    def in_array(cls, array: str, length: int) -> Vector:
        return cls(length, (), f"{array}[{'i' if length > 1 else 0}]", array)

    @property
    def is_at_hand(self) -> bool:
        return self.length == 1 or bool(self.array)

    def at(self, index: int | str) -> str:
        """One entry of a vector that is at hand."""
        return self.entry if self.length == 1 else f"{self.array}[{index}]"


class Layout(NamedTuple):
    """The lines of a function's body, and the number of floats for each point in its arrays."""

    lines: list[str]
    floats: int


class _Run(NamedTuple):
    loops: tuple[Loop, ...]
    lines: list[str]


def loop(head: str, body: Sequence[str]) -> list[str]:
    lines = ["    " + line for line in body]
    return [f"for ({head})", *lines] if len(lines) == 1 else [f"for ({head}) {{", *lines, "}"]


class Frame:
    """Runs of statements, each within its loops. An array is used again once the last run that names it is over."""

    def __init__(self) -> None:
        self._runs = [_Run((), [])]
        self._at_first = 0  # statements at the start of the first run
        self._lengths: dict[str, int] = {}

    def add(self, lines: Sequence[str], *loops: Loop) -> None:
        if loops or self._runs[-1].loops:
            self._runs.append(_Run(loops, []))
        self._runs[-1].lines.extend(lines)

    def first(self, expression: str) -> Vector:
        """One number that is computed before all else, except those that were asked for in this way before."""
        result = self.new(1)
        self._runs[0].lines.insert(self._at_first, f"{result.entry} = {expression};")
        self._at_first += 1
        return result

    def pause(self) -> None:
        """Let all the points of a block come this far before any goes on. Short runs overlap better in a processor."""
        self._runs.append(_Run((), []))

    def each(self, v: Vector, statements: Sequence[str]) -> None:
        """Run the statements for each entry."""
        self.add([*v.steps, *statements], *[("i", v.length)] * (v.length > 1))

    def new(self, length: int) -> Vector:
        """A stored vector, which the next statements must fill."""
        label = f"@{len(self._lengths)}"
        self._lengths[label] = length
        return Vector.in_array(label, length)

    def listed(self, entries: Sequence[str]) -> Vector:
        result = self.new(len(entries))
        self.add([f"{result.at(i)} = {entry};" for i, entry in enumerate(entries)])
        return result

    @property
    def is_one_run(self) -> bool:
        return [run.loops for run in self._runs if run.lines] == [()]

    def for_one_point(self) -> Layout:
        """The statements on x[j] and y[k]."""
        runs: list[_Run] = []
        for run in self._runs:
            if runs and not (run.loops or runs[-1].loops):
                run = _Run((), runs.pop().lines + run.lines)
            runs.append(run)
        return self._laid_out(runs, None, {})

    def for_points(self, count: str, inputs: int, outputs: int) -> Layout:
        """The statements on so many rows of x and y. The count must be a constant, unless there is only one run."""
        return self._laid_out(self._runs, count, {"x": inputs, "y": outputs})

    def _laid_out(self, runs: Sequence[_Run], count: str | None, rows: dict[str, int]) -> Layout:
        runs = [run for run in runs if run.lines]
        labels = [dict.fromkeys(label for line in run.lines for label, _ in _STORED.findall(line)) for run in runs]
        uses = Counter(label for used in labels for label in used)
        # What lives within one run without loops needs no array: a compiler keeps it in registers.
        local = {label for run, used in zip(runs, labels, strict=True) for label in used if not run.loops}
        local = {label for label in local if uses[label] == 1}
        arrays, lengths = self._arrays([[label for label in used if label not in local] for used in labels])
        lanes, lane = (f"[{count}]", "[p]") if count else ("", "")

        def stored(found: re.Match[str]) -> str:
            label, index = found.groups()
            return (
                f"s{label[1:]}{f'_{index}' * (index != '0')}" if label in local else f"{arrays[label]}[{index}]{lane}"
            )

        def outside(found: re.Match[str]) -> str:
            name, index = found.groups()
            return f"{name}[p]" if rows[name] == 1 else f"{name}[{rows[name]} * p + {index}]"

        lines = [f"$T {array}[{length}]{lanes};" for array, length in lengths.items()]
        for run in runs:
            body, declared = [], set[tuple[str, str]]()
            for line in run.lines:
                target = _STORED.match(line)
                if target and target[1] in local and target.group(1, 2) not in declared:
                    declared.add((target[1], target[2]))
                    line = "$T " + line
                elif count and len(runs) > 1 and _COPY.fullmatch(line):
                    line = line.replace(";", " + zero;")  # or else a compiler would call memcpy or memset
                line = _STORED.sub(stored, line)
                body.append(_OUTSIDE.sub(outside, line) if count else line)
            body = loop(f"size_t p = 0; p < {count}; p++", body) if count else body
            for index, length in reversed(run.loops):
                body = loop(f"size_t {index} = 0; {index} < {length}; {index}++", body)
            lines += body
        return Layout(lines, sum(lengths.values()))

    def _arrays(self, labels: Sequence[Sequence[str]]) -> tuple[dict[str, str], dict[str, int]]:
        """The array of each label, given those of each run; and the length of each array."""
        last_use = {label: k for k, used in enumerate(labels) for label in used}
        free: defaultdict[int, list[str]] = defaultdict(list)  # arrays by length
        arrays: dict[str, str] = {}
        lengths: dict[str, int] = {}
        for k, used in enumerate(labels):
            for label in [label for label in used if label not in arrays]:
                length = self._lengths[label]
                arrays[label] = free[length].pop() if free[length] else f"a{len(lengths) + 1}"
                lengths[arrays[label]] = length
            for label in used:
                if last_use[label] == k:
                    free[self._lengths[label]].append(arrays[label])
        return arrays, lengths
