"""Importing a module only when what it defines is needed."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any


@cache
def load(reference: str) -> Callable[..., Any]:
    """The class or function that `module:name` names, within `calview`."""
    module, _, name = reference.partition(":")
    found: Callable[..., Any] = getattr(import_module(f"calview.{module}"), name)
    return found
