"""The statements of an exported C function, and the arrays that it keeps on the stack."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_STORED = re.compile(r"@\d+")  # stands for a stored vector until it is given an array


class Vector(NamedTuple):
    """After the statements in `steps`, the expression `entry` is entry i. `array` names it if it is in memory."""

    length: int
    steps: Sequence[str]
    entry: str
    array: str = ""

    @classmethod
    def in_array(cls, array: str, length: int) -> Vector:
        return cls(length, (), f"{array}[i]", array)

    def each(self, statements: Sequence[str]) -> list[str]:
        """A loop that runs the statements for each entry."""
        return loop("i", self.length, [*self.steps, *statements])


def loop(index: str, count: int, body: Sequence[str]) -> list[str]:
    head, lines = f"for (long {index} = 0; {index} < {count}; {index}++)", ["    " + line for line in body]
    return [head, *lines] if len(lines) == 1 else [head + " {", *lines, "}"]


class Frame:
    """A list of blocks of statements. An array is used again once the last block that names its vector has run."""

    def __init__(self) -> None:
        self.size = 0  # the number of floats in all arrays, once `statements` has laid them out
        self._blocks: list[str] = []
        self._lengths: dict[str, int] = {}

    def add(self, block: Sequence[str]) -> None:
        self._blocks.append("\n".join(block))

    def new(self, length: int) -> Vector:
        """A stored vector, which the next block must fill."""
        label = f"@{len(self._lengths)}"
        self._lengths[label] = length
        return Vector.in_array(label, length)

    def copy(self, v: Vector, target: str) -> None:
        self.add(v.each([f"{target} = {v.entry};"]))

    def stored(self, v: Vector) -> Vector:
        return v if v.array else self.joined([v])

    def joined(self, parts: Sequence[Vector]) -> Vector:
        result, start = self.new(sum(part.length for part in parts)), 0
        for part in parts:
            self.copy(part, f"{result.array}[{start} + i]" if start else result.entry)
            start += part.length
        return result

    def listed(self, entries: Sequence[str]) -> Vector:
        result = self.new(len(entries))
        self.add([f"{result.array}[{i}] = {entry};" for i, entry in enumerate(entries)])
        return result

    def statements(self) -> list[str]:
        """The body of the function, with its declarations. `$T` stands for the type."""
        labels = [dict.fromkeys(_STORED.findall(block)) for block in self._blocks]
        last_use = {label: k for k, used in enumerate(labels) for label in used}
        free: defaultdict[int, list[str]] = defaultdict(list)  # arrays by length
        arrays: dict[str, str] = {}
        declarations: list[str] = []
        for k, used in enumerate(labels):
            for label in [label for label in used if label not in arrays]:
                length = self._lengths[label]
                if not free[length]:
                    free[length].append(f"a{len(declarations) + 1}")
                    declarations.append(f"$T {free[length][0]}[{length}];")
                    self.size += length
                arrays[label] = free[length].pop()
            for label in used:
                if last_use[label] == k:
                    free[self._lengths[label]].append(arrays[label])
        blocks = [_STORED.sub(lambda found: arrays[found[0]], block) for block in self._blocks]
        # A constant network does not read x, and a compiler would warn of that.
        unused = [] if any("x[" in block for block in blocks) else ["(void)x;"]
        return [*declarations, *unused, *blocks]
