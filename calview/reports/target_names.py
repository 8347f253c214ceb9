"""Every place where a file names a code object's target. `check` compares them, and `retarget` rewrites them."""

import re
import struct
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from calview.core.errors import CalviewError, EditError
from calview.core.leaves import Text
from calview.core.node import Node
from calview.core.numbers import Number
from calview.core.selectors import resolve
from calview.core.text import printable, shorten
from calview.core.walking import find_all, locate
from calview.formats.cal.encoding import Encoding
from calview.formats.cal.image import CalImage
from calview.formats.hsa import flags
from calview.formats.hsa.amdgpu_elf import AmdGpuElf, MetadataNote
from calview.formats.hsa.code_object import HsaCodeObject
from calview.formats.hsa.descriptor import KernelRecord
from calview.formats.hsa.early_code_object import EarlyCodeObject
from calview.formats.model.code_object import CodeObject
from calview.formats.offload.entries import EntryName, entry_id_of, entry_name_of
from calview.formats.offload.split import SplitBundle
from calview.formats.opencl.container import OpenClContainer
from calview.formats.opencl.parts import MetadataLine
from calview.gpu import cal_machines
from calview.gpu.processors import (
    Gpu,
    gpu_by_isa_version,
    gpu_by_name,
    gpu_by_subarch,
    split_target_id,
    subarch_in,
    subarch_suits,
)
from calview.gpu.targets import SETTINGS, Target, is_in_v2, parse_target

Assignments = list[tuple[Node, str]]
Rewrite = Callable[[Target], Assignments]

_ISA_VERSION_NOTE, _ISA_NAME_NOTE = 3, 11
_VERSION_IN_NOTE, _VERSION_IN_HEADER = (4, struct.Struct("<3I")), (10, struct.Struct("<3H"))
_HSA_TRIPLE = "amdgcn-amd-amdhsa--"
_PROCESSOR = re.compile(r"gfx(\d+)(\d)([0-9a-f])")


class Mention(NamedTuple):
    node: Node
    what: str
    target: Target
    rewrite: Rewrite
    """What to set so that it names another target. Raises EditError if it cannot."""
    has_features: bool = False
    """It tells "any", "on" and "off" apart."""
    is_decisive: bool = True
    """A runtime goes by it, or the file is inconsistent beyond doubt if it differs."""
    complaint: str = ""
    """Why the text is no valid target ID, although its processor is known."""

    @property
    def is_known(self) -> bool:
        return bool(self.target.gpu.family)


def _unknown(name: str) -> Target:
    """A stand-in for a processor that is newer than calview, or misspelt."""
    return Target(Gpu(printable(shorten(name, 60)), "", -1))


def _in_name(node: Node, what: str, name: EntryName, rewrite: Rewrite, has_features: bool) -> Iterator[Mention]:
    """A triple of the newer form is a second mention where it disagrees. `rewrite` mends the two together."""
    gpu = gpu_by_name(split_target_id(name.target_id)[0])
    if name.target:
        yield Mention(node, what, name.target, rewrite, has_features)
    elif gpu:
        yield Mention(node, what, Target(gpu), rewrite, complaint=_complaint_about(name.target_id))
    elif not name.has_known_processor:
        yield Mention(node, what, _unknown(name.target_id or name.text), rewrite, has_features)
    if gpu and (subarch := subarch_in(name.text)) and not subarch_suits(subarch, gpu):
        other = gpu_by_subarch(subarch)
        yield Mention(node, f"the triple of {what}", Target(other) if other else _unknown(subarch), lambda _: [])


def _complaint_about(target_id: str) -> str:
    try:
        parse_target(target_id)
    except CalviewError as error:
        return str(error)
    return ""


def mentions_of(code_object: CodeObject) -> list[Mention]:
    """The one that counts most comes first, and those of a processor that calview does not know last."""
    if isinstance(code_object, OpenClContainer):
        return list(_in_container(code_object))
    if isinstance(code_object, CalImage):
        return list(_in_image(code_object))
    if isinstance(code_object, AmdGpuElf):
        places = (_in_flags, _in_notes, _in_headers, _in_bundle)
        return sorted((one for place in places for one in place(code_object)), key=lambda one: not one.is_known)
    return []


def as_stored(code_object: CodeObject, target: Target) -> Target:
    """`target` as this file can state it, where the ISA version of V1 or V2 settles its features. Or raises why not."""
    if not (isinstance(code_object, EarlyCodeObject) and code_object.is_for_hsa and code_object.isa_version):
        return target
    gpu, was = target.gpu, code_object.target
    refusal = f"{code_object.format} names its target by an ISA version, and the ROCm runtime knows none for {target}."
    if not is_in_v2(gpu) or target.sramecc == "on":
        raise EditError(refusal)
    if "xnack" not in gpu.features:
        return target
    wanted = target.xnack == "on" or (target.xnack == "any" and was is not None and was.xnack == "on")
    version = gpu_by_isa_version(*_isa_version(gpu, wanted))
    is_on = code_object.notes_ask_for_xnack() if code_object.is_from_finalizer else bool(version and version.xnack)
    if target.xnack != "any" and is_on != wanted:
        raise EditError(refusal)
    return target._replace(
        xnack="on" if is_on else "off", sramecc="off" if "sramecc" in gpu.features else "unsupported"
    )


def _has_features(elf: AmdGpuElf) -> bool:
    return flags.flags_form(elf.tables.header) in ("v4", "v6")


def _in_flags(elf: AmdGpuElf) -> Iterator[Mention]:
    header, word = elf.tables.header, resolve(elf, "header/e_flags")
    number = 0 if flags.is_before_2018(header) else header.e_flags & 0xFF
    if not number or word is None:
        return
    gpu = flags.stated_processor(header) or _unknown(f"processor 0x{number:x}").gpu

    def rewrite(target: Target) -> Assignments:
        is_generic = target.gpu.name.endswith("-generic")
        if target.gpu.name == "gfx800":
            raise EditError("The number of gfx800 is reserved, and no loader takes it. Iceland and Tonga are gfx802.")
        if target.gpu.mach is None or target.gpu.is_terascale != gpu.is_terascale:
            raise EditError(f"e_flags of this file has no number for {target.gpu.name}.")
        if is_generic and word.child("generic_version") is None:
            raise EditError(f"{target.gpu.name} needs code object V6, and this is {elf.format}.")
        values = {"processor": target.gpu.mach}
        if is_generic != gpu.name.endswith("-generic"):
            values["generic_version"] = int(is_generic)
        for feature, setting in (("xnack", target.xnack), ("sramecc", target.sramecc)):
            if _has_features(elf):
                values[feature] = SETTINGS.index(setting)
            elif setting != "any":
                values[feature] = int(setting == "on")
        return [(field, str(value)) for name, value in values.items() if (field := word.child(name))]

    yield Mention(word, "e_flags", flags.target_of(header, gpu), rewrite, _has_features(elf))


def _in_notes(elf: AmdGpuElf) -> Iterator[Mention]:
    for metadata in find_all(elf, MetadataNote) if isinstance(elf, HsaCodeObject) else ():
        yield from _in_text(resolve(metadata, "metadata/amdhsa.target"), "amdhsa.target", _has_features(elf))
    for note in elf.notes:
        if note.owner in ("AMD", "AMDGPU") and note.type == _ISA_VERSION_NOTE and note.payload_size >= 16:
            yield from _in_version(elf, note.payload_offset, *_VERSION_IN_NOTE, "the ISA note")
        elif note.owner == "AMD" and note.type == _ISA_NAME_NOTE and note.payload_size:
            for mention in _in_text(locate(elf, note.payload_offset), "the ISA name note", _has_features(elf)):
                yield mention._replace(is_decisive=False)


def _in_text(node: Node | None, what: str, has_features: bool) -> Iterator[Mention]:
    name = EntryName(node.value if isinstance(node, Text) else "")
    if node is None or not name.text:
        return

    def rewrite(target: Target) -> Assignments:
        target_id = str(target)
        if not has_features and ":" not in name.target_id:
            # Before V4, the features that are on were written "+xnack+sram-ecc".
            words = (("+xnack", target.xnack), ("+sram-ecc", target.sramecc))
            on = (word for word, setting in words if setting == "on" or (setting == "any" and word in name.target_id))
            target_id = target.gpu.name + "".join(on)
        return [(node, name.renamed(target.gpu, target_id) if name.target_id else _HSA_TRIPLE + target_id)]

    yield from _in_name(node, what, name, rewrite, has_features)


def _in_headers(elf: AmdGpuElf) -> Iterator[Mention]:
    """`amd_kernel_code_t` repeats the version, although nothing is known to read it there."""
    if not isinstance(elf, HsaCodeObject):
        for header in find_all(elf, KernelRecord):
            for mention in _in_version(
                header, header.offset, *_VERSION_IN_HEADER, f"the header of {header.kernel_name}"
            ):
                yield mention._replace(is_decisive=False)


def _in_version(holder: Node, start: int, at: int, layout: struct.Struct, what: str) -> Iterator[Mention]:
    offsets = range(start + at, start + at + layout.size, layout.size // 3)
    nodes = [node for offset in offsets if isinstance(node := locate(holder, offset), Number)]
    version = gpu_by_isa_version(*(node.code for node in nodes)) if len(nodes) == 3 else None
    if version is None:
        return

    def rewrite(target: Target) -> Assignments:
        xnack = {"on": True, "off": False}.get(target.xnack, version.xnack)
        if target.gpu == version.gpu and version.xnack in (xnack, None):
            return []
        return list(zip(nodes, map(str, _isa_version(target.gpu, xnack)), strict=True))

    yield Mention(nodes[-1], what, Target(version.gpu), rewrite)


def _isa_version(gpu: Gpu, xnack: bool | None) -> tuple[int, int, int]:
    """The version spells the name, except that the next stepping may stand for the same processor with xnack on."""
    spelling = _PROCESSOR.fullmatch(gpu.name)
    if spelling is None:
        raise EditError(f"An ISA version cannot name {gpu.name}.")
    major, minor, stepping = int(spelling[1]), int(spelling[2]), int(spelling[3], 16)
    following = gpu_by_isa_version(major, minor, stepping + 1)
    return major, minor, stepping + bool(xnack and following and following.gpu == gpu and following.xnack)


def _in_bundle(elf: AmdGpuElf) -> Iterator[Mention]:
    name, node = entry_name_of(elf), entry_id_of(elf)
    if name is None or not name.target_id:
        return

    def rewrite(target: Target) -> Assignments:
        if node is None and isinstance(elf.parent, SplitBundle):
            raise elf.parent.refusal(elf)
        if node is None:
            raise EditError("The target is also in the name of a section, which calview cannot change.")
        return [(node, node.retargeted(target))]

    yield from _in_name(node or elf, "the bundle entry's ID", name, rewrite, _has_features(elf))


def _in_image(image: CalImage) -> Iterator[Mention]:
    for number, entry in enumerate(image.tables.dictionary):
        machine, node = cal_machines.cal_machine(entry.d_machine), resolve(image, f"dictionary/{number}/d_machine")
        if not (machine and machine.gpu and node):
            continue
        if machine.is_presumed:
            yield from _in_presumed_number(node, image.child(f"encoding{number}"))
        elif machine.kind == "code":
            yield _cal_mention(node, "d_machine", machine.gpu, _d_machine)


def _in_presumed_number(node: Node, encoding: Node | None) -> Iterator[Mention]:
    """It cannot contradict the container, and it stays as long as the chip does."""
    if isinstance(encoding, Encoding) and not encoding.is_il and (gpu := encoding.stated_gpu()):
        number = encoding.entry.d_machine
        yield _cal_mention(node, "d_machine", gpu, lambda new: number if _chip(new) == _chip(gpu) else _d_machine(new))


def _in_container(container: OpenClContainer) -> Iterator[Mention]:
    gpu, node = cal_machines.container_gpu(container.tables.header.e_machine), resolve(container, "header/e_machine")
    if gpu and node:
        yield _cal_mention(node, "e_machine", gpu, _e_machine)
    for image in find_all(container, CalImage):
        yield from _in_image(image)
    for line in find_all(container, MetadataLine):
        if line.name == "device" and (gpu := gpu_by_name(line.value)):
            yield _cal_mention(line, "the ;device: line", gpu, device_name)._replace(is_decisive=False)


def _cal_mention(node: Node, what: str, gpu: Gpu, spell: Callable[[Gpu], Any]) -> Mention:
    return Mention(node, what, Target(gpu), lambda target: [(node, str(spell(target.gpu)))])


def _d_machine(gpu: Gpu) -> int:
    number = cal_machines.d_machine_of(gpu)
    if number is None:
        raise EditError(f"No source says which d_machine stands for {gpu.label}.")
    return number


def _chip(gpu: Gpu) -> str:
    """One processor may be several chips, and all of a file must name the same one."""
    machine = cal_machines.cal_machine(_d_machine(gpu))
    return machine.label if machine else gpu.chip


def _e_machine(gpu: Gpu) -> int:
    numbers = {chip: number for number, chip in cal_machines.container_machines().items()}
    if _chip(gpu) not in numbers:
        raise EditError(f"No source says which e_machine stands for {gpu.label}.")
    return numbers[_chip(gpu)]


def device_name(gpu: Gpu) -> str:
    """As a ;device: line spells it."""
    return _chip(gpu).lower().replace(" ", "")
