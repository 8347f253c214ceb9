"""HSA code objects V3 to V6, linked or relocatable."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from calview.core.content import Splice
from calview.core.errors import DecodeError
from calview.core.leaves import Blob
from calview.core.node import Listing, Node
from calview.core.text import counted
from calview.formats.code.sections import CodeSection
from calview.formats.elf import constants
from calview.formats.elf.rows import Placed, Section
from calview.formats.elf.sections import SymbolSection
from calview.formats.hsa.amdgpu_elf import METADATA, AmdGpuElf
from calview.formats.hsa.descriptor import DESCRIPTOR, Descriptor, DescriptorRow, is_wave32
from calview.formats.hsa.flags import NEWEST_ABI_VERSION
from calview.formats.hsa.kernel import USAGE_WORDS, HsaKernel, usage_of
from calview.formats.hsa.metadata_counts import NOTHING_STATED, Stated, stated_counts
from calview.formats.hsa.plain_symbols import kernel_places
from calview.formats.hsa.triton import launch_of
from calview.formats.model.kernel import Kernel
from calview.formats.model.launch import Launch
from calview.formats.model.usage import Usage

# A smaller file is searched in less time than the tables of instructions take to load.
_WORTH_RULING_OUT = 64 << 10


class HsaCodeSection(CodeSection):
    elf: "HsaCodeObject"

    @cached_property
    def _descriptors(self) -> list[Placed]:
        return [placed for placed in self.elf.tables.symbols_in(self.section) if placed.symbol.name.endswith(".kd")]

    @cached_property
    def is_bulk(self) -> bool:  # type: ignore[override]
        """Some assemblers put the descriptors among the code, and reports must not pass them over."""
        try:
            return not self._descriptors
        except DecodeError:
            return False

    def is_function(self, placed: Placed) -> bool:
        return super().is_function(placed) or placed.symbol.name in self.elf.descriptors

    def function_nodes(self, placed: Placed, end: int) -> Iterable[Node]:
        name = placed.symbol.name
        row = self.elf.descriptor_row(name)
        wave32 = self.elf.usual_wave32 if row is None else is_wave32(self.elf.gpu, row.kernel_code_properties)
        yield self.listing(name, placed.offset, end, name, wave32)

    def data_nodes(self) -> Iterable[Node]:
        return (Descriptor(self, placed.symbol.name, placed.offset) for placed in self._descriptors)

    def mended_entries(self, moved: Callable[[int], int]) -> Iterator[Splice]:
        for placed in filter(self._holds_its_entry, self.elf.descriptors.values()):
            address = placed.section.header.sh_addr + placed.offset - placed.section.offset
            old = DESCRIPTOR.read(self.elf, placed.offset).kernel_code_entry_byte_offset
            new = moved(address + old) - (moved(address) if placed.section is self.section else address)
            yield from DESCRIPTOR.patch(placed.offset, kernel_code_entry_byte_offset=new) if new != old else ()

    def _holds_its_entry(self, descriptor: Placed) -> bool:
        """In an unlinked file a relocation gives it, unless the assembler could work it out."""
        if not self.elf.tables.symbols_are_offsets:
            return True
        within = descriptor.offset - descriptor.section.offset + DESCRIPTOR.offsets["kernel_code_entry_byte_offset"]
        return descriptor.section is self.section and not self.elf.references.relocations_in(
            self.section, within, within + 1
        )


class DataSection(SymbolSection):
    about = "Data that is loaded with the code, such as kernel descriptors and constants."

    def may_contain(self, kind: type[Node]) -> bool:
        return not issubclass(kind, Listing)


class HsaCodeObject(AmdGpuElf):
    about = "An HSA code object: kernels for one GPU, as HIP, OpenCL and other ROCm runtimes load them."
    code_section = HsaCodeSection

    @property
    def format(self) -> str:
        version = self.source.content.read(self.offset + 8, 1)[0]
        return f"HSA V{version + 2}"

    @property
    def is_for_hsa(self) -> bool:
        return True

    @cached_property
    def is_from_clang(self) -> bool:
        comment = self.tables.section_named(".comment")
        return comment is not None and b"clang version" in self.tables.read(comment.offset, min(comment.size, 1 << 16))

    def traits(self) -> Iterable[str]:
        yield from super().traits()
        if self.tables.header.e_type == constants.ET_REL:
            yield "relocatable"
        yield counted(len(self.kernel_names), "kernel")

    @property
    def notice(self) -> str:
        if self.source.content.read(self.offset + 8, 1)[0] > NEWEST_ABI_VERSION:
            return f"{self.format} is newer than any version that calview knows, so it is read as V6."
        if self.launch:
            return f"Occupancy counts {self.launch}."
        return super().notice

    @cached_property
    def launch(self) -> Launch | None:
        return launch_of(self)

    def may_lead_to(self, name: str, *, is_whole: bool) -> bool:
        from calview.formats.hsa.node_names import may_be_named

        is_small = max(self.size, self.lineage()[0].size) < _WORTH_RULING_OUT
        try:
            return is_small or may_be_named(self, name, is_whole=is_whole)
        except DecodeError:
            return True

    @cached_property
    def descriptors(self) -> dict[str, Placed]:
        """By kernel name, in the order of the file."""
        symbols = (placed for placed in self.tables.placed_symbols if placed.symbol.name.endswith(".kd"))
        return {placed.symbol.name.removesuffix(".kd"): placed for placed in symbols}

    def descriptor_row(self, name: str) -> DescriptorRow | None:
        data = self._descriptor_of(name)
        return DESCRIPTOR.unpack(data) if data else None

    def _descriptor_of(self, name: str) -> bytes | None:
        placed = self.descriptors.get(name)
        start, data = self._descriptor_bytes
        at = placed.offset - start if placed else -1
        return data[at : at + DESCRIPTOR.size] if 0 <= at <= len(data) - DESCRIPTOR.size else None

    @cached_property
    def _descriptor_bytes(self) -> tuple[int, bytes]:
        """Where the first one starts, and all up to the end of the last, in one read."""
        offsets = [placed.offset for placed in self.descriptors.values() if self.offset <= placed.offset < self.end]
        start = min(offsets, default=self.end)
        return start, self.tables.read(start, max(offsets, default=start) + DESCRIPTOR.size - start)

    @cached_property
    def usual_wave32(self) -> bool | None:
        """For functions that are no kernels: they must match the kernels that call them."""
        row = self.descriptor_row(next(iter(self.descriptors), ""))
        return None if row is None else is_wave32(self.gpu, row.kernel_code_properties)

    @cached_property
    def kernel_names(self) -> list[str]:
        """A file whose symbols are lost still has its metadata."""
        return list(self.descriptors or self.kernel_metadata)

    def kernels(self, parent: Node) -> Iterable[Kernel]:
        return (HsaKernel(parent, self, name, self.descriptors.get(name), self.usage_of) for name in self.kernel_names)

    def called_code(self) -> Iterable[Node]:
        others = (placed for name, placed in self.functions.items() if name not in self.descriptors)
        functions = (placed for placed in others if placed.symbol.type == constants.STT_FUNC)
        return filter(None, (self.node_in(placed, placed.symbol.name) for placed in functions))

    def usages(self) -> Sequence[Usage]:
        places = kernel_places(self.tables)
        if places is None or not self.offset <= places[0][1] <= places[-1][1] <= self.end - DESCRIPTOR.size:
            return list(map(self.usage_of, self.kernel_names))
        start, gpu, stated = places[0][1], self.gpu, self._stated
        data = self.tables.read(start, places[-1][1] + DESCRIPTOR.size - start)
        return [
            usage_of(name, gpu, stated.get(name, NOTHING_STATED), USAGE_WORDS.unpack_from(data, offset - start), size)
            for name, offset, size in places
        ]

    def usage_of(self, name: str) -> Usage:
        function = self.functions.get(name)
        size = function.symbol.entry.st_size if function else None
        if size == 0:
            # Assembly written by hand often leaves the size out of the symbol.
            size = code.size if (code := self.node_in(function, name)) else None
        words = USAGE_WORDS.unpack(data) if (data := self._descriptor_of(name)) else None
        return usage_of(name, self.gpu, self._stated.get(name, NOTHING_STATED), words, size)

    @cached_property
    def _stated(self) -> dict[str, Stated]:
        return stated_counts(self.payloads(METADATA))

    def section_node(self, parent: Node, section: Section) -> Node:
        header = section.header
        is_data = header.sh_type == constants.SHT_PROGBITS and not header.sh_flags & constants.SHF_EXECINSTR
        if is_data and header.sh_flags & constants.SHF_ALLOC and section.size:
            return DataSection(parent, self, section, self._data)
        return super().section_node(parent, section)

    def _data(self, parent: SymbolSection) -> Iterable[Node]:
        symbols = self.tables.symbols_in(parent.section)
        descriptors = {placed.offset: placed for placed in symbols if placed.symbol.name.endswith(".kd")}
        for offset, placed in descriptors.items():
            yield Descriptor(parent, placed.symbol.name, offset)
        end = parent.offset
        for offset, symbol, _ in symbols:
            # Other names for the same bytes, or for a part of them, are no damage.
            if symbol.entry.st_size and offset >= end and offset not in descriptors:
                yield Blob(
                    parent, symbol.name, offset, symbol.entry.st_size, "A variable or a constant of the program."
                )
                end = offset + symbol.entry.st_size
