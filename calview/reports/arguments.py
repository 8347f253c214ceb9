"""A kernel's arguments, with the best names and types that the file gives."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from calview.core.errors import DecodeError
from calview.formats.model.arguments import Argument
from calview.formats.model.demangling import demangle
from calview.formats.model.kernel import Kernel
from calview.reports.sources import parameter_names_of


def arguments_of(kernel: Kernel) -> list[Argument] | None:
    """What the metadata leaves out comes from DWARF and from the kernel's C++ name, if those have as many."""
    listed = kernel.arguments()
    if listed is None:
        return None
    arguments, explicit = list(listed), [argument for argument in listed if not argument.hidden]
    names: Sequence[str] = ()
    if kernel.code and not all(argument.name for argument in explicit):
        with suppress(DecodeError):
            names = parameter_names_of(kernel.code)
    for field, values in (("name", names), ("type", _parameter_types(kernel.name))):
        for argument, value in zip(explicit, values, strict=True) if len(values) == len(explicit) else ():
            better: dict[str, Any] = {field: getattr(argument, field) or value or None}
            arguments[argument.index] = arguments[argument.index]._replace(**better)
    return arguments


def _parameter_types(name: str) -> list[str]:
    """From the last pair of brackets, divided at the commas that lie in no other."""
    text, types, depth = demangle(name), [], 0
    end = len(text) - 1
    for mark in reversed(list(re.finditer(r"[(),<>]", text))) if text.endswith(")") else ():
        depth += (mark[0] in ")>") - (mark[0] in "(<")
        if not depth or (depth == 1 and mark[0] == ","):
            types.append(text[mark.end() : end].strip())
            end = mark.start()
        if not depth:
            break
    return list(filter(None, reversed(types)))


def argument_row(kernel: Kernel, argument: Argument) -> dict[str, Any]:
    return {"kernel": kernel.name, "path": kernel.path, **argument._asdict(), "hidden": argument.hidden}
