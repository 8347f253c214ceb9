"""Look inside AMD GPU binaries and change them.

    import calview

    document = calview.open("image.elf")
    document.set("SQ_PGM_RESOURCES_PS/NUM_GPRS", 5)
    document.save("patched.elf")

Only the names in `__all__` are public. They load on first use, so that `calview --version` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from calview.version import __version__

if TYPE_CHECKING:
    from calview.api import Document, open
    from calview.core.errors import CalviewError, ChangedOnDiskError, EditError, SaveError, SelectorError
    from calview.core.history import Edit
    from calview.core.node import Node
    from calview.formats.cal.layout import NoteType
    from calview.formats.cal.loader_keys import LoaderKey
    from calview.formats.cal.spec.functions import build, programinfo, spec_of
    from calview.formats.cal.spec.text import format_spec
    from calview.formats.model.arguments import Argument
    from calview.reports.check import Finding
    from calview.reports.patch import PatchError, apply_patch, make_patch
    from calview.scripting.instructions import Block, Instruction, Loop, Operand
    from calview.scripting.kernel import Kernel

_HOMES = {
    "open": "api",
    "Document": "api",
    "Kernel": "scripting.kernel",
    "Argument": "formats.model.arguments",
    "Block": "scripting.instructions",
    "Instruction": "scripting.instructions",
    "Loop": "scripting.instructions",
    "Operand": "scripting.instructions",
    "Finding": "reports.check",
    "Node": "core.node",
    "Edit": "core.history",
    "CalviewError": "core.errors",
    "ChangedOnDiskError": "core.errors",
    "EditError": "core.errors",
    "SaveError": "core.errors",
    "SelectorError": "core.errors",
    "NoteType": "formats.cal.layout",
    "LoaderKey": "formats.cal.loader_keys",
    "build": "formats.cal.spec.functions",
    "programinfo": "formats.cal.spec.functions",
    "spec_of": "formats.cal.spec.functions",
    "format_spec": "formats.cal.spec.text",
    "make_patch": "reports.patch",
    "apply_patch": "reports.patch",
    "PatchError": "reports.patch",
}
__all__ = [
    "Argument",
    "Block",
    "CalviewError",
    "ChangedOnDiskError",
    "Document",
    "Edit",
    "EditError",
    "Finding",
    "Instruction",
    "Kernel",
    "LoaderKey",
    "Loop",
    "Node",
    "NoteType",
    "Operand",
    "PatchError",
    "SaveError",
    "SelectorError",
    "__version__",
    "apply_patch",
    "build",
    "format_spec",
    "make_patch",
    "open",
    "programinfo",
    "spec_of",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'calview' has no attribute '{name}'")
    return getattr(import_module(f"calview.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
