"""Optional dependencies."""

from __future__ import annotations

import importlib
from types import ModuleType

from constructive.errors import Explained


class MissingExtra(Explained, ImportError):
    """A feature needs a package that is not installed."""


def require(module: str, extra: str) -> ModuleType:
    """Import a module that one of the project's extras installs, or say which."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        advice = f'in a clone of the project, run pip install ".[{extra}]"'
        raise MissingExtra(f"{error.name} is missing. It comes with the extra [{extra}]: {advice}") from None
