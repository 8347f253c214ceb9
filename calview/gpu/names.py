"""The one door through which keys get their names."""

import heapq
import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from calview.core.errors import CalviewError
from calview.core.text import did_you_mean, shorten
from calview.gpu import registers
from calview.gpu.processors import Gpu, family_gpus
from calview.gpu.registers import FIRST_PAL_KEY, LOADER_PREFIX, SPILL_KEYS, Register

if TYPE_CHECKING:
    from calview.gpu.user_names import UserName

# gfx12 moved these registers, but LLVM still writes the old byte addresses into .AMDGPU.config.
_MOVED_IN_GFX12 = {0x286CC: "SPI_PS_INPUT_ENA", 0x286D0: "SPI_PS_INPUT_ADDR"}


class Names:
    """Names for register addresses, loader keys and pseudo-keys. The user's lie over the built-in ones."""

    def __init__(self, builtin: bool = True, user: "tuple[UserName, ...]" = (), files: tuple[Path, ...] = ()) -> None:
        self.builtin = builtin
        self.user = user
        """Of two that apply to one key, the later wins."""
        self.files = files
        """The names files that the user gave, besides the one in the config folder."""
        self._keys_by_name: dict[Gpu | None, dict[str, int]] = {}

    @cached_property
    def _user_by_key(self) -> "dict[int, list[UserName]]":
        by_key: dict[int, list[UserName]] = {}
        for entry in reversed(self.user):
            by_key.setdefault(entry.key, []).append(entry)
        return by_key

    def own(self, gpu: Gpu | None, key: int) -> "UserName | None":
        """What the user has said about a key."""
        return next((entry for entry in self._user_by_key.get(key, ()) if entry.applies_to(gpu)), None)

    def lookup(self, gpu: Gpu | None, key: int) -> Register | None:
        """By dword address, loader key or PAL pseudo-key."""
        return self._layered(gpu, key, self._builtin(gpu, key))

    def _layered(self, gpu: Gpu | None, key: int, builtin: Register | None) -> Register | None:
        own = self.own(gpu, key) if self.user else None
        return own.laid_over(builtin) if own else builtin

    def _builtin(self, gpu: Gpu | None, key: int) -> Register | None:
        if not self.builtin:
            return None
        if key >= FIRST_PAL_KEY:
            return registers.software_key(key)
        return registers.hardware_register(gpu, key) if gpu else None

    def lookup_config(self, gpu: Gpu | None, byte_key: int) -> Register | None:
        """By a key of `.AMDGPU.config`, which is a byte address."""
        if byte_key in SPILL_KEYS:
            return self._layered(gpu, byte_key, registers.spill_key(byte_key) if self.builtin else None)
        key, misaligned = divmod(byte_key, 4)
        if misaligned or key >= FIRST_PAL_KEY or key in SPILL_KEYS:
            return None
        old_address = gpu is not None and gpu.generation >= 12 and byte_key in _MOVED_IN_GFX12
        if old_address and (moved := self.find(gpu, _MOVED_IN_GFX12[byte_key])):
            remark = f"LLVM writes its address from before gfx12; the register is now at 0x{moved.key * 4:X}."
            return moved._replace(key=key, remark=f"{remark} {moved.remark}".strip())
        return self.lookup(gpu, key)

    def find(self, gpu: Gpu | None, name: str) -> Register | None:
        """By name, in any case. A loader key's prefix may be left out, and a renamed key keeps its old name too."""
        if gpu not in self._keys_by_name:
            named = (*reversed(self._builtin_names(gpu).items()), *self._user_names(gpu).items())
            self._keys_by_name[gpu] = {known.upper(): key for key, known in named}
        keys, wanted = self._keys_by_name[gpu], name.strip().upper()
        key = keys.get(wanted, keys.get(LOADER_PREFIX + wanted))
        return None if key is None else self.lookup(gpu, key)

    def parse_key(self, gpu: Gpu | None, text: str) -> int:
        """A key as people write it: by name, or in hexadecimal with or without `0x`."""
        word = text.strip()
        if register := self.find(gpu, word):
            return register.key
        if re.fullmatch(r"(0x)?[0-9a-f]{1,8}", word, re.IGNORECASE):
            return int(word, 16)
        whose = f"of {gpu.family_label}" if gpu else "of a loader key"
        hint = did_you_mean(word, (name.removeprefix(LOADER_PREFIX) for name in self.all_names(gpu)))
        raise CalviewError(f"'{shorten(word, 60)}' is neither a hexadecimal key nor a name {whose}.{hint}")

    def all_names(self, gpu: Gpu | None) -> list[str]:
        """In the order of their keys."""
        return [name for _, name in sorted(self._names(gpu).items())]

    def all_registers(self, gpu: Gpu | None) -> list[Register]:
        """Every key that has a name, in the order of the keys."""
        return [register for key in sorted(self._names(gpu)) if (register := self.lookup(gpu, key))]

    def nearest(self, gpu: Gpu | None, key: int, most: int = 4) -> list[Register]:
        """The named keys of the same kind that lie closest to `key`, in the order of their keys."""
        others = (other for other in self._names(gpu) if other != key and _kind(other) == _kind(key))
        closest = heapq.nsmallest(most, others, key=lambda other: (abs(other - key), other))
        return [register for other in sorted(closest) if (register := self.lookup(gpu, other))]

    def elsewhere(self, gpu: Gpu | None, key: int) -> list[tuple[str, Register]]:
        """Each other name that the address has, with the families that use it: ("R600, R700", register)."""
        own = self.lookup(gpu, key)
        groups: dict[str, tuple[list[str], Register]] = {}
        for family in family_gpus():
            register = self.lookup(family, key)
            if register and (own is None or register.name != own.name) and registers.has_own_table(family):
                groups.setdefault(register.name, ([], register))[0].append(family.family_label)
        return [(", ".join(labels), register) for labels, register in groups.values()]

    def _names(self, gpu: Gpu | None) -> dict[int, str]:
        return self._builtin_names(gpu) | self._user_names(gpu)

    def _user_names(self, gpu: Gpu | None) -> dict[int, str]:
        return {entry.key: entry.name for entry in self.user if entry.name and entry.applies_to(gpu)}

    def _builtin_names(self, gpu: Gpu | None) -> dict[int, str]:
        if not self.builtin:
            return {}
        return (registers.hardware_names(gpu) if gpu else {}) | registers.software_names()


def _kind(key: int) -> int:
    """0 for a register, 1 for a PAL pseudo-key, 2 for a loader key."""
    return (key >= FIRST_PAL_KEY) + (key >= registers.FIRST_LOADER_KEY)
