"""The keys that HSA metadata must have and the values that they may take, as LLVM's verifier has them.

Values are compared in bulk, and nodes made only for a finding.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from calview.core.codecs import parse_integer
from calview.core.node import Node
from calview.core.text import did_you_mean, printable, shorten
from calview.formats.hsa.amdgpu_elf import AmdGpuElf
from calview.gpu.granules import round_up
from calview.reports.check.findings import Finding, Severity

Trail = tuple[str | int, ...]
"""Keys of maps and places in lists, from the top of a note's document down."""

_REFUSED = "LLVM's verifier refuses this, and a runtime may not load the file."
_MOST_TOLD = 20


class _Shape(NamedTuple):
    accepts: Callable[[Any], bool]
    wanted: str
    words: frozenset[str] = frozenset()


def _is_integer(value: Any) -> bool:
    """The verifier also takes a number that is written as text."""
    return type(value) is int or (isinstance(value, str) and parse_integer(value) is not None)


def _integers(count: int) -> _Shape:
    return _Shape(
        lambda value: isinstance(value, list) and len(value) == count and all(map(_is_integer, value)),
        f"a list of {count} numbers",
    )


def _one_of(text: str) -> _Shape:
    words = frozenset(text.split())
    return _Shape(lambda value: isinstance(value, str) and value in words, "a name that LLVM 22 knows", words)


_INTEGER = _Shape(_is_integer, "a number")
_TEXT = _Shape(lambda value: isinstance(value, str), "text")
_TRUTH = _Shape(lambda value: isinstance(value, bool) or value in ("true", "false"), "true or false")
_LIST = _Shape(lambda value: isinstance(value, list), "a list")
_ACCESS = _one_of("read_only write_only read_write")
_BY_AXIS = ("block_count", "group_size", "remainder", "global_offset")
_HIDDEN = (
    *(f"{kind}_{axis}" for kind in _BY_AXIS for axis in "xyz"),
    *("grid_dims", "none", "printf_buffer", "hostcall_buffer", "heap_v1", "default_queue", "completion_action"),
    *("multigrid_sync_arg", "dynamic_lds_size", "private_base", "shared_base", "queue_ptr"),
)
_VALUE_KIND = _one_of(
    "by_value global_buffer dynamic_shared_pointer sampler image pipe queue "
    + " ".join(f"hidden_{kind}" for kind in _HIDDEN)
)
_EARLY_VALUE_KIND = _one_of(
    "ByValue GlobalBuffer DynamicSharedPointer Sampler Image Pipe Queue HiddenGlobalOffsetX HiddenGlobalOffsetY "
    "HiddenGlobalOffsetZ HiddenNone HiddenPrintfBuffer HiddenHostcallBuffer HiddenDefaultQueue HiddenCompletionAction "
    "HiddenMultiGridSyncArg"
)


class _Schema:
    """Of one kind of map."""

    def __init__(self, required: Mapping[str, _Shape], optional: Mapping[str, _Shape]) -> None:
        self.required = required
        self.shapes = {**required, **optional}


_ROOT = _Schema({"amdhsa.version": _integers(2), "amdhsa.kernels": _LIST}, {"amdhsa.printf": _LIST})
_KERNEL = _Schema(
    dict.fromkeys((".name", ".symbol"), _TEXT)
    | dict.fromkeys((".kernarg_segment_size", ".kernarg_segment_align", ".group_segment_fixed_size"), _INTEGER)
    | dict.fromkeys((".private_segment_fixed_size", ".wavefront_size", ".max_flat_workgroup_size"), _INTEGER)
    | dict.fromkeys((".sgpr_count", ".vgpr_count"), _INTEGER),
    {".args": _LIST, ".language_version": _integers(2), ".uses_dynamic_stack": _TRUTH}
    | dict.fromkeys((".reqd_workgroup_size", ".workgroup_size_hint"), _integers(3))
    | dict.fromkeys((".sgpr_spill_count", ".vgpr_spill_count", ".uniform_work_group_size"), _INTEGER),
)
_ARGUMENT = _Schema(
    {".size": _INTEGER, ".offset": _INTEGER, ".value_kind": _VALUE_KIND},
    {".address_space": _one_of("private global constant local generic region"), ".pointee_align": _INTEGER}
    | {".name": _TEXT, ".type_name": _TEXT, ".access": _ACCESS, ".actual_access": _ACCESS}
    | dict.fromkeys((".is_const", ".is_restrict", ".is_volatile", ".is_pipe"), _TRUTH),
)
_EARLY_ROOT = _Schema({"Version": _integers(2)}, {"Kernels": _LIST})
_EARLY_KERNEL = _Schema({"Name": _Shape(lambda value: value is not None, "text")}, {"Args": _LIST})
_EARLY_ARGUMENT = _Schema({"Size": _INTEGER, "Align": _INTEGER, "ValueKind": _EARLY_VALUE_KIND}, {})


class Entry(NamedTuple):
    """A map in the metadata."""

    elf: AmdGpuElf
    note: int
    trail: Trail
    values: Mapping[Any, Any]

    def below(self, *steps: str | int, values: Any) -> "Entry":
        return Entry(self.elf, self.note, (*self.trail, *steps), values)

    def path_of(self, key: str | None = None) -> str:
        """Of one of its keys or, where there is no such node, of the nearest above."""
        notes = self.elf.document_notes
        node: Node = notes[self.note] if self.note < len(notes) else self.elf
        for step in ("metadata", *self.trail, key):
            if isinstance(step, int):
                items = (item for item in node.children if not (item.is_minor or item.is_filler))
                node = next(islice(items, step, None), node)
            elif step:
                node = node.child(step) or node
        return node.path


def _roots(elf: AmdGpuElf) -> Iterator[Entry]:
    """Metadata that cannot be read is reported as damage."""
    return (Entry(elf, note, (), document) for note, document in enumerate(elf.metadata) if isinstance(document, dict))


def _items(entry: Entry, key: str) -> Iterator[Entry]:
    items = entry.values.get(key)
    return (entry.below(key, index, values=item) for index, item in enumerate(items if isinstance(items, list) else ()))


def kernel_entries(elf: AmdGpuElf) -> Iterator[Entry]:
    return (entry for root in _roots(elf) for entry in _items(root, "amdhsa.kernels") if isinstance(entry.values, dict))


def check_keys(elf: AmdGpuElf) -> Iterator[Finding]:
    """One wrong count can turn all that follows into nonsense, so only the first faults are told."""
    findings = list(islice(_check_roots(elf), _MOST_TOLD if elf.is_for_hsa else 0))
    # What follows from damage to a note is no news beside that.
    if findings and not any(part.error for note in elf.document_notes for part in note.children):
        yield from findings


def _check_roots(elf: AmdGpuElf) -> Iterator[Finding]:
    for root in _roots(elf):
        if elf.tables.header.EI_ABIVERSION:
            yield from _check_map(root, _ROOT, "The metadata")
            for kernel in _items(root, "amdhsa.kernels"):
                yield from _check_kernel(kernel)
        elif "Kernels" in root.values:
            yield from _check_map(root, _EARLY_ROOT, "The metadata")
            for kernel in _items(root, "Kernels"):
                yield from _check_map(kernel, _EARLY_KERNEL, "A kernel")
                for argument in _items(kernel, "Args") if isinstance(kernel.values, dict) else ():
                    yield from _check_map(argument, _EARLY_ARGUMENT, "An argument")


def _check_kernel(kernel: Entry) -> Iterator[Finding]:
    yield from _check_map(kernel, _KERNEL, "A kernel")
    arguments = kernel.values.get(".args") if isinstance(kernel.values, dict) else None
    if not isinstance(arguments, list):
        return
    room = kernel.values.get(".kernarg_segment_size")
    for index, values in enumerate(arguments):
        end = _end_if_sound(values)
        if end is None:
            yield from _check_map(kernel.below(".args", index, values=values), _ARGUMENT, "An argument")
        elif type(room) is int and end > room:
            message = (
                f"Argument {index} ends at byte {end}, but .kernarg_segment_size is {room}. "
                "The runtime will write it beyond the buffer of arguments, or not at all."
            )
            # AMD's own assembly ends in padding that fills the last 8 bytes, which every runtime sets aside.
            severity: Severity = "error" if end > round_up(room, 8) else "warning"
            path = kernel.below(".args", index, values=values).path_of(".offset")
            yield Finding(path, severity, message, rule="metadata")
            return


def _end_if_sound(argument: Any) -> int | None:
    """A library has millions of arguments, but few different ones."""
    try:
        return _end_of(tuple(argument.items()))
    except (AttributeError, TypeError):
        return None


@lru_cache(maxsize=4096)
def _end_of(items: tuple[tuple[Any, Any], ...]) -> int | None:
    values = dict(items)
    if any(_faults(values, _ARGUMENT)):
        return None
    return sum(parse_integer(str(values[key])) or 0 for key in (".offset", ".size"))


def _faults(values: Mapping[Any, Any], schema: _Schema) -> Iterator[str]:
    """The keys that are missing, or whose values will not do."""
    for key, shape in schema.shapes.items():
        if not shape.accepts(values[key]) if key in values else key in schema.required:
            yield key


def _check_map(entry: Entry, schema: _Schema, subject: str) -> Iterator[Finding]:
    if not isinstance(entry.values, dict):
        yield Finding(entry.path_of(), "error", f"{subject} must be a map. {_REFUSED}", rule="metadata")
        return
    for key in _faults(entry.values, schema):
        shape = schema.shapes[key]
        if key in entry.values:
            value = printable(shorten(str(entry.values[key]), 40))
            message = f"{key} is {value}, but must be {shape.wanted}.{did_you_mean(value, shape.words)} {_REFUSED}"
        else:
            message = f"{subject} has no {key}, which is required. {_REFUSED}"
        yield Finding(entry.path_of(key), "error" if key in schema.required else "warning", message, rule="metadata")
