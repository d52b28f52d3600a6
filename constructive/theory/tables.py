"""Results that read as a table, at the prompt and in a notebook."""

from __future__ import annotations

import html
from collections.abc import Mapping
from typing import ClassVar, Protocol, TypeVar

from constructive.runtime.display import Facts, as_html, as_text, harmless


class _Row(Protocol):
    def cells(self) -> Mapping[str, str]: ...


Row = TypeVar("Row", bound=_Row)


class Table(tuple[Row, ...]):
    """A tuple of results that prints with a line for each."""

    def _lines(self) -> list[list[str]]:
        rows = [row.cells() for row in self]
        return [list(rows[0]), *([harmless(cell) for cell in row.values()] for row in rows)] if rows else []

    def __repr__(self) -> str:
        lines = self._lines()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

    def _repr_html_(self) -> str:
        rows = (
            "".join(f'<{tag} style="text-align: left">{html.escape(cell)}</{tag}>' for cell in line)
            for tag, line in zip(["th", *["td"] * len(self)], self._lines(), strict=False)
        )
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


class Described:
    """A result that prints as labelled facts, in a notebook under a caption."""

    _caption: ClassVar[str]

    def facts(self) -> Facts:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.facts())

    def _repr_html_(self) -> str:
        return as_html(self._caption, self.facts())
