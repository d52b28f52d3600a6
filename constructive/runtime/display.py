"""Labelled facts as plain text and as HTML. A user's text is shown, never interpreted."""

from __future__ import annotations

import html
from collections.abc import Sequence

Facts = Sequence[tuple[str, str]]


def harmless(text: str) -> str:
    """The text on one line, with every character that could move the cursor or hide another spelled out."""
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)


def shortened(text: str, most: int = 200) -> str:
    return text if len(text) <= most else text[:most] + "…"


def as_text(facts: Facts) -> str:
    width = max(len(label) for label, _ in facts)
    return "\n".join(f"{label:<{width}}  {harmless(value)}" for label, value in facts)


def as_html(title: str, facts: Facts) -> str:
    cell = 'style="text-align: left"'
    rows = "".join(
        f"<tr><th {cell}>{html.escape(label)}</th>"
        f"<td {cell}><code>{html.escape(harmless(shortened(value, 1000)))}</code></td></tr>"
        for label, value in facts
    )
    return f"<table><caption {cell}><b>{html.escape(title)}</b></caption>{rows}</table>"
