"""Nodes for the value of a register or a loader key, wherever it is stored."""

import struct
from collections.abc import Iterable, Iterator

from calview.core.codecs import FLOAT, HEX, SIGNED
from calview.core.node import Fact, Node
from calview.core.numbers import Number
from calview.core.text import counted
from calview.core.walking import walk
from calview.formats.model.image import CHOOSE_A_GPU, GpuScope, gpu_of
from calview.formats.model.settings import settings_of
from calview.gpu.processors import Gpu
from calview.gpu.registers import FIRST_PAL_KEY, Register

_SAME_VALUES_LISTED = 5


class RegisterValue(Number):
    """One row of `calview regs`."""

    register: Register | None = None

    @property
    def register_name(self) -> str | None:
        return None if self.is_unnamed else self.name


class KeyedValue(RegisterValue):
    """A value that is stored under a key, and named by it."""

    key: int
    key_unit = 1
    """How many of the key's steps make one register: 4 where keys are byte addresses."""

    def name_by_key(self, key: int) -> None:
        self.key = key
        self.register = register = self.look_up(gpu_of(self))
        if register is None:
            self.name, self.codec, self.is_unnamed = f"0x{key:04X}", HEX, True
            self.about = self._why_unnamed()
        else:
            self.name, self.about, self.origin = register.name, register.about, register.origin
            self.codec, self.fields, self.aliases = register.codec, register.fields, register.aliases

    def look_up(self, gpu: Gpu | None) -> Register | None:
        names = settings_of(self).names
        return names.lookup(gpu, self.key) if self.key_unit == 1 else names.lookup_config(gpu, self.key)

    def _why_unnamed(self) -> str:
        gpu = gpu_of(self)
        if not settings_of(self).names.builtin:
            return "This key has no name of yours, and the built-in names are switched off."
        if self.key >= FIRST_PAL_KEY:
            return "No source names this key. It is a message to the loader, not a register."
        if gpu is None:
            return f"This register's name depends on the GPU, which the file does not settle: {CHOOSE_A_GPU}."
        return f"{gpu.family_label} defines no register at this address."

    @property
    def width(self) -> int:
        return 32

    @property
    def label(self) -> str:
        return super().label if self.is_unnamed else f"{self.key:04X} {super().label}"

    def facts(self) -> Iterable[Fact]:
        yield Fact("Key", self.key_description)
        if self.register is None:
            yield from self._clues()
        elif self.register.remark:
            yield Fact("Note", self.register.remark)

    @property
    def key_description(self) -> str:
        address = self.key * 4 // self.key_unit
        is_register = self.register.byte_address is not None if self.register else self.key < FIRST_PAL_KEY
        if not is_register:
            return f"0x{self.key:X}, a message to the loader"
        gpu = gpu_of(self)
        return f"register 0x{address // 4:04X}, byte address 0x{address:X}" + (f" ({gpu.family_label})" if gpu else "")

    def _clues(self) -> Iterator[Fact]:
        """Everything that may help to work out an entry that has no name."""
        code, key = self.code, self.key // self.key_unit
        same = self._same_values()
        for node in same[:_SAME_VALUES_LISTED]:
            yield Fact("Same value", node.brief_path, node.path)
        if not same or len(same) > _SAME_VALUES_LISTED:
            more = f"and {counted(len(same) - _SAME_VALUES_LISTED, 'more field')}" if same else "in no other field"
            yield Fact("Same value", more)
        yield Fact("Unsigned", f"{code}, signed {SIGNED.show(code, 32)}")
        yield Fact("Float", FLOAT.show(code, 32).replace(HEX.show(code, 32), "NaN"))
        yield Fact("Bits set", ", ".join(str(bit) for bit in range(32) if code >> bit & 1) or "none")
        yield Fact("Characters", "".join(chr(byte) if 32 <= byte < 127 else "·" for byte in struct.pack("<I", code)))
        names, gpu = settings_of(self).names, gpu_of(self)
        for families, register in names.elsewhere(gpu, key):
            yield Fact("Elsewhere", f"{register.name} on {families}")
        for register in names.nearest(gpu, key):
            yield Fact("Nearby", f"{register.key * self.key_unit:04X} {register.name}")

    def _same_values(self) -> list[Node]:
        """Registers and their fields come before the fields that only hold the file together."""
        scope = self.nearest(GpuScope) or self.lineage()[0]
        path, code = self.path, self.code

        def enter(node: Node) -> bool:
            return not (node.is_bulk or node.is_view or node.is_minor)

        numbers = (node for node in walk(scope, enter) if isinstance(node, Number) and not node.is_view)
        same = [
            node
            for node in numbers
            if node.code == code and not (node.is_filler or node.is_minor) and node.path != path
        ]
        return sorted(same, key=lambda node: (node.nearest(RegisterValue) is None, len(node.lineage())))
