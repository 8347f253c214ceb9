"""The symbols by which the ROCm runtime finds a kernel, and those that its relocations need."""

from collections import Counter
from collections.abc import Iterator

from calview.core.paths import quote
from calview.core.selectors import resolve
from calview.core.text import counted, shorten
from calview.formats.elf import constants
from calview.formats.elf.rows import Section, Symbol
from calview.formats.hsa.amdgpu_elf import AmdGpuElf
from calview.formats.hsa.code_object import HsaCodeObject
from calview.reports.check.findings import Finding, Severity
from calview.reports.check.metadata_keys import kernel_entries

_GLOBAL_OBJECT = 1 << 4 | constants.STT_OBJECT
_STT_COMMON = 5
# R_AMDGPU_ABS32_LO, _ABS32_HI, _ABS64, _ABS32 and _RELATIVE64.
_TYPES_AT_LOAD_TIME = (1, 2, 3, 6, 13)


def _path_of(elf: AmdGpuElf, table: Section, below: str) -> str:
    node = elf.node_of(table)
    return ((node and resolve(node, below)) or node or elf).path


def check_kernel_list(code_object: HsaCodeObject) -> Iterator[Finding]:
    """The runtime finds a kernel in the metadata, and its descriptor by the symbol that is named there."""
    stated, descriptors = code_object.kernel_metadata, code_object.descriptors
    entries = list(kernel_entries(code_object))
    uses = Counter(symbol for entry in entries if isinstance(symbol := entry.values.get(".symbol"), str))
    for entry in entries:
        symbol, name = entry.values.get(".symbol"), entry.values.get(".name")
        if not isinstance(symbol, str):
            continue
        own = f"{name}.kd" if isinstance(name, str) and name in descriptors else None
        if not symbol.endswith(".kd") or symbol.removesuffix(".kd") not in descriptors:
            message = (
                f"{shorten(symbol, 80)} is not the symbol of a descriptor, so the runtime will not find this kernel."
            )
        elif own and own != symbol and (uses[symbol] > 1 or not uses[own] or name in stated):
            message = (
                f"{shorten(symbol, 80)} is the descriptor of another kernel, which the runtime will launch instead."
            )
        else:
            continue
        path = entry.path_of(".symbol")
        yield Finding(path, "error", message, ((path, own),) if own else (), "symbol")
    kernels = code_object.child("kernels")
    unlisted = [name for name in descriptors if name not in stated]
    # Metadata that cannot be read is reported as damage.
    if unlisted and kernels and None not in code_object.metadata:
        path = (kernels.child(unlisted[0]) or kernels).path
        have = "has" if len(unlisted) == 1 else "have"
        message = f"{counted(len(unlisted), 'kernel')} {have} no metadata, without which only plain HSA can launch one."
        yield Finding(path, "warning" if stated else "note", message, rule="symbol")


def check_descriptor_symbols(elf: HsaCodeObject) -> Iterator[Finding]:
    """The loader reads `.symtab`, or `.dynsym` if it is told to, and passes over local and untyped symbols."""
    kinds = (constants.SHT_SYMTAB, constants.SHT_DYNSYM)
    tables = [table for kind in kinds for table in elf.tables.sections_of_type(kind)[:1]]
    for table in tables:
        for symbol in elf.tables.symbols_of(table):
            if symbol.entry.st_info != _GLOBAL_OBJECT and symbol.name.endswith(".kd") and symbol.entry.st_shndx:
                yield from _check_symbol(elf, table, symbol, "error" if table is tables[0] else "warning")


def _check_symbol(elf: AmdGpuElf, table: Section, symbol: Symbol, severity: Severity) -> Iterator[Finding]:
    binding = symbol.entry.st_info & 0xF0
    if binding and symbol.type in (constants.STT_OBJECT, _STT_COMMON):
        return
    path = _path_of(elf, table, f"{quote(symbol.name)}/st_info")
    fault = "is not of type STT_OBJECT" if binding else "is local"
    message = f"In {table.name}, {shorten(symbol.name, 80)} {fault}, so the loader will not find this kernel."
    # Local symbols must come first in their table, so one cannot just be made global.
    yield Finding(path, severity, message, ((path, str(binding | constants.STT_OBJECT)),) if binding else (), "symbol")


def check_relocations(elf: AmdGpuElf) -> Iterator[Finding]:
    """Those that are left for the loader, in a linked file."""
    tables = elf.tables
    if not elf.is_for_hsa or tables.symbols_are_offsets:
        return
    told: set[object] = set()
    for table in tables.sections_of_type(constants.SHT_RELA):
        for number, row in enumerate(() if table.header.sh_info else tables.rows_of(table, tables.layout.rela)):
            relocation = elf.references.relocation(table, number, row)
            symbol = relocation.symbol
            if relocation.type not in _TYPES_AT_LOAD_TIME and relocation.type not in told:
                told.add(relocation.type)
                name = constants.RELOCATION_TYPES[constants.EM_AMDGPU].get(relocation.type, f"Type {relocation.type}")
                message = f"{name} is no relocation that the loader can apply, so it will refuse the file."
                yield Finding(_path_of(elf, table, f"{number}/r_info"), "error", message, rule="relocation")
            if symbol and symbol.name and not symbol.entry.st_shndx and symbol.name not in told:
                told.add(symbol.name)
                message = (
                    f"A relocation needs {shorten(symbol.name, 80)}, which the file does not define. "
                    "The loader will refuse the file, unless the host program or another code object supplies it."
                )
                yield Finding(_path_of(elf, table, str(number)), "warning", message, rule="relocation")
