"""PAL code objects: one pipeline, with its state in a key/value note or in MessagePack."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

from calview.core.bitfields import Origin
from calview.core.field_types import U32
from calview.core.node import Node
from calview.core.records import Field, Record
from calview.core.selectors import resolve
from calview.core.text import counted
from calview.core.walking import find_all
from calview.formats.code.sections import CodeSection
from calview.formats.elf import constants
from calview.formats.elf.notes import NoteKind
from calview.formats.elf.pairs_note import PairsNote
from calview.formats.elf.rows import Placed
from calview.formats.hsa import notes
from calview.formats.hsa.amdgpu_elf import METADATA, METADATA_NOTE, AmdGpuElf, MetadataNote
from calview.formats.hsa.stages import STAGES, Stage
from calview.formats.metadata import packing
from calview.formats.model.kernel import Kernel
from calview.formats.model.pairs import read_pairs
from calview.formats.model.usage import Usage
from calview.formats.pal.kernel import PalKernel, Shader, pseudo_key
from calview.formats.pal.registers import REGISTERS, PalCollection, is_word

_PAL = Origin("PAL")
_PIPELINES = "amdpal.pipelines"


class PalMetadataNote(MetadataNote):
    collection = PalCollection


_METADATA = METADATA._replace(about="The pipeline's state, as MessagePack.", node=PalMetadataNote)
_FIRST_METADATA = _METADATA._replace(
    about="The pipeline's state, as MessagePack. The note had this number, 13, early in 2019.", origin=_PAL
)
_PAIRS = NoteKind(
    "NT_AMD_PAL_METADATA",
    "The pipeline's state, as pairs of a register's dword address, or a pseudo-key, and a value.",
    node=PairsNote,
    origin=METADATA.origin,
)
_ABI_VERSION = NoteKind(
    "AbiMinorVersion",
    "The revision of PAL's format.",
    notes.record_payload(Record(Field("minor_version", U32, "The revision of PAL's format."), origin=_PAL)),
    lambda note: str(int.from_bytes(note.payload[:4], "little")),
    origin=_PAL,
)
_EITHER_OWNER = {notes.ISA_NOTE: notes.ISA, 8: _ABI_VERSION, 9: _PAIRS, notes.TARGET_NOTE: notes.TARGET, 12: _PAIRS}


def _of_type(kind: type, value: Any) -> Any:
    """Metadata that has the wrong shape counts as empty."""
    return value if isinstance(value, kind) else kind()


class PalCodeSection(CodeSection):
    elf: "PalCodeObject"

    def is_function(self, placed: Placed) -> bool:
        return super().is_function(placed) or placed.symbol.name in self.elf.wave_sizes

    def function_nodes(self, placed: Placed, end: int) -> Iterable[Node]:
        """A function that is no stage's entry runs in the waves of the stages that call it."""
        name, sizes = placed.symbol.name, self.elf.wave_sizes
        candidates = {sizes[name]} if name in sizes else set(sizes.values())
        wave32 = candidates == {32} if candidates in ({32}, {64}) else None
        yield self.listing(name, placed.offset, end, name, wave32)


class PalCodeObject(AmdGpuElf):
    about = "A pipeline for PAL, the layer under AMD's Vulkan and Direct3D drivers: code, and the state that it needs."
    code_section = PalCodeSection
    note_kinds = MappingProxyType(
        {(owner, number): kind for owner in ("AMD", "AMDGPU") for number, kind in _EITHER_OWNER.items()}
        | {(owner, 13): _FIRST_METADATA for owner in ("AMD", "AMDGPU")}
        | {METADATA_NOTE: _METADATA}
    )

    @property
    def format(self) -> str:
        return "PAL"

    def traits(self) -> Iterable[str]:
        yield from super().traits()
        for document in self.metadata[:1]:
            version = _of_type(list, _of_type(dict, document).get("amdpal.version"))
            if len(version) == 2 and all(map(is_word, version)):
                yield "metadata {}.{}".format(*version)
        yield counted(len(self.shaders), "stage")

    @cached_property
    def metadata(self) -> list[Any]:
        return [packing.load(payload) for payload in self.payloads(_METADATA, _FIRST_METADATA)]

    @cached_property
    def shaders(self) -> list[Shader]:
        shaders: list[Shader] = []
        for note, document in enumerate(self.metadata):
            for number, pipeline in enumerate(_of_type(list, _of_type(dict, document).get(_PIPELINES))):
                registers = _of_type(dict, _of_type(dict, pipeline).get(REGISTERS))
                values = {key: value for key, value in registers.items() if is_word(key) and is_word(value)}
                stages = _of_type(dict, _of_type(dict, pipeline).get(".hardware_stages"))
                shaders += self._shaders_of(stages, values, (note, number))
        for payload in self.payloads(_PAIRS)[:1]:
            shaders += self._shaders_of({}, dict(read_pairs(payload)), None)
        return shaders

    def _shaders_of(
        self, described: Mapping[Any, Any], values: Mapping[int, int], place: tuple[int, int] | None
    ) -> Iterator[Shader]:
        def is_present(stage: Stage) -> bool:
            if described:
                return f".{stage.name}" in described
            has_count = bool(values.get(pseudo_key(stage, "vgprs")))
            return has_count or stage.rsrc1 in values or f"_amdgpu_{stage.name}_main" in self.functions

        stages = list(filter(is_present, STAGES))
        for stage in stages:
            metadata = _of_type(dict, described.get(f".{stage.name}"))
            stated = (metadata.get(key) for key in (".entry_point_symbol", ".entry_point"))
            names = [*(name for name in stated if isinstance(name, str)), f"_amdgpu_{stage.name}_main"]
            function = next(filter(None, map(self.functions.get, names)), None)
            function = function or (self._sole_function() if len(stages) == 1 else None)
            yield Shader(function.symbol.name if function else names[0], stage, metadata, values, function, place)

    def _sole_function(self) -> Placed | None:
        """LLVM's key/value note does not name the entry points."""
        functions = [placed for placed in self.functions.values() if placed.symbol.type == constants.STT_FUNC]
        return functions[0] if len(functions) == 1 else None

    @cached_property
    def wave_sizes(self) -> dict[str, int | None]:
        return {shader.name: shader.wave_size(self.gpu) for shader in self.shaders}

    @cached_property
    def _pairs_note(self) -> Node | None:
        return next(find_all(self, PairsNote), None)

    @cached_property
    def _metadata_notes(self) -> list[PalMetadataNote]:
        return list(find_all(self, PalMetadataNote))

    def _state_of(self, shader: Shader) -> Node | None:
        if shader.place is None:
            return self._pairs_note
        note, pipeline = shader.place
        if note >= len(self._metadata_notes):
            return None
        return resolve(self._metadata_notes[note], f"metadata/{_PIPELINES}/{pipeline}")

    def mentions(self, name: str) -> bool:
        """A stage without a symbol has a name that is in no string table."""
        return True

    def kernels(self, parent: Node) -> Iterable[Kernel]:
        return (PalKernel(parent, self, shader, self._state_of) for shader in self.shaders)

    def usages(self) -> Sequence[Usage]:
        return [shader.usage(self.gpu) for shader in self.shaders]
