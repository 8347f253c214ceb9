"""Immediates that pack several values: wait counts, hardware registers, messages, delays and swizzles."""

import re
from collections.abc import Mapping

from calview.core.bitfields import BitField, BitRange, bits
from calview.core.codecs import UNSIGNED, Codec, Enum, parse_integer
from calview.core.errors import EditError
from calview.core.text import did_you_mean, quoted
from calview.isa.gcn.syntax.base import Named, Syntax, TableEntry, canonical, insert_bits, insert_number

_CALL = re.compile(r"(\w+)\(([^()]*)\)")


class PackedImmediate(Syntax):
    """Written as one number, or as calls such as `vmcnt(0)`. Calls leave the bits outside every part alone."""

    takes_the_rest = True

    def parse(self, text: str, word: int) -> int:
        if parse_integer(text) is not None:
            return insert_bits(self.field, text, word)
        calls = _CALL.findall(text)
        if not calls or _CALL.sub("", text).strip(" &|,"):
            raise EditError(f"{quoted(text)} is neither a number nor of the form {self.show(1)}.")
        if parse_integer(self.show(word)):
            # Stray bits made the old text a number, so they were not hidden.
            word = self.field.insert(word, 0)
        return self._parse_calls({name.lower(): value.strip() for name, value in calls}, word)

    def _parse_calls(self, calls: dict[str, str], word: int) -> int:
        raise NotImplementedError


def _known(calls: Mapping[str, str], names: list[str]) -> None:
    for name in calls:
        if name not in names:
            raise EditError(f"{quoted(name)} is none of {', '.join(names)}.{did_you_mean(name, names)}")


class Counters(PackedImmediate):
    """Counts to wait for. One at its maximum waits for nothing, and is left out."""

    def __init__(self, spec: TableEntry, counters: dict[str, BitField]) -> None:
        super().__init__(spec)
        self._counters = counters

    def parts(self) -> tuple[BitField, ...]:
        return tuple(self._counters.values())

    def show(self, word: int) -> str:
        waiting = {name: part for name, part in self._counters.items() if ~word & part.mask}
        return " ".join(f"{name}({part.extract(word)})" for name, part in (waiting or self._counters).items())

    def _parse_calls(self, calls: dict[str, str], word: int) -> int:
        for name, part in self._counters.items():
            # vmcnt_sat(100) is as much as the field can hold.
            if (count := parse_integer(calls.get(f"{name}_sat", ""))) is not None:
                del calls[f"{name}_sat"]
                calls[name] = str(min(count, (1 << part.width) - 1))
        _known(calls, list(self._counters))
        for name, part in self._counters.items():
            word = insert_number(part, calls[name], word) if name in calls else word | part.mask
        return word


class WaitCounts(Counters):
    def __init__(self, spec: TableEntry) -> None:
        generation = spec.dialect.generation
        if generation >= 11:
            vector, export, scalar = bits(10, 15), bits(0, 2), bits(4, 9)
        else:
            vector = bits(0, 3) + (bits(14, 15) if generation >= 9 else ())
            export, scalar = bits(4, 6), bits(8, 13 if generation == 10 else 11)
        counters = {"vmcnt": ("VM_CNT", vector), "expcnt": ("EXP_CNT", export), "lgkmcnt": ("LGKM_CNT", scalar)}
        super().__init__(spec, {name: BitField(*part) for name, part in counters.items()})


class Dependencies(Counters):
    _COUNTERS: tuple[tuple[str, tuple[BitRange, ...]], ...] = (
        ("HOLD_CNT", bits(7)),
        ("SA_SDST", bits(0)),
        ("VA_VDST", bits(12, 15)),
        ("VA_SDST", bits(9, 11)),
        ("VA_SSRC", bits(8)),
        ("VA_VCC", bits(1)),
        ("VM_VSRC", bits(2, 4)),
    )

    def __init__(self, spec: TableEntry) -> None:
        has_hold = spec.dialect.generation > 10 or spec.dialect.model == "gfx1030"
        counters = self._COUNTERS if has_hold else self._COUNTERS[1:]
        super().__init__(spec, {f"depctr_{name.lower()}": BitField(name, ranges) for name, ranges in counters})

    def show(self, word: int) -> str:
        has_other_bits = word & self.mask & ~sum(part.mask for part in self.parts())
        return hex(self.field.extract(word)) if has_other_bits else super().show(word)


class Delay(PackedImmediate):
    """s_delay_alu: what the next instruction depends on, and what a later one does."""

    _CAUSES = (
        *("NO_DEP", "VALU_DEP_1", "VALU_DEP_2", "VALU_DEP_3", "VALU_DEP_4", "TRANS32_DEP_1", "TRANS32_DEP_2"),
        *("TRANS32_DEP_3", "FMA_ACCUM_CYCLE_1", "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3"),
    )
    _SKIPS = ("SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4")
    _PARTS = (
        BitField("INSTID0", bits(0, 3), codec=Enum(dict(enumerate(_CAUSES)))),
        BitField("INSTSKIP", bits(4, 6), codec=Enum(dict(enumerate(_SKIPS)))),
        BitField("INSTID1", bits(7, 10), codec=Enum(dict(enumerate(_CAUSES)))),
    )

    def parts(self) -> tuple[BitField, ...]:
        return self._PARTS

    def show(self, word: int) -> str:
        codes = [(part, part.extract(word)) for part in self._PARTS]
        calls = [f"{part.name.lower()}({part.codec.meaning(code) or code})" for part, code in codes if code]
        return " | ".join(calls) or "0"

    def _parse_calls(self, calls: dict[str, str], word: int) -> int:
        _known(calls, [part.name.lower() for part in self._PARTS])
        for part in self._PARTS:
            word = insert_number(part, calls.get(part.name.lower(), "0"), word, part.codec)
        return word


class HardwareRegister(PackedImmediate):
    """`hwreg(register, first bit, number of bits)`."""

    takes_the_rest = False

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        self._id = BitField("HWREG_ID", bits(0, 5), codec=Enum(spec.dialect.names["hwreg"]))
        self._offset = BitField("HWREG_OFFSET", bits(6, 10))
        self._size = BitField("HWREG_SIZE", bits(11, 15), codec=Codec(lambda code: f"{code + 1} bits"))

    def parts(self) -> tuple[BitField, ...]:
        return self._id, self._offset, self._size

    def show(self, word: int) -> str:
        number, offset, size = (part.extract(word) for part in self.parts())
        span = f", {offset}, {size + 1}" if (offset, size) != (0, 31) else ""
        return f"hwreg({self._id.codec.meaning(number) or number}{span})"

    def _current_name(self, name: str) -> str:
        """gfx10 renamed HW_ID to HW_ID1, and LLVM 22 put WAVE_ into most names of gfx12."""
        spellings = (name.upper(), f"{name.upper()}1", name.upper().replace("HW_REG_", "HW_REG_WAVE_"))
        return next((one for one in spellings if one in self.spec.dialect.names["hwreg"].values()), name)

    def _parse_calls(self, calls: dict[str, str], word: int) -> int:
        _known(calls, ["hwreg"])
        register, *span = calls["hwreg"].split(",")
        offset, size = span if len(span) == 2 else ("0", "32")
        width = parse_integer(size) or 0
        if len(span) not in (0, 2) or not 1 <= width <= 32:
            raise EditError("hwreg takes a register, or a register, a first bit and a width from 1 to 32.")
        word = insert_number(self._id, self._current_name(register.strip()), word, self._id.codec)
        return self._size.insert(insert_number(self._offset, offset, word), width - 1)


class Message(PackedImmediate):
    """`sendmsg(message, operation, stream)`. From gfx11 on there is only the message."""

    takes_the_rest = False

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        self._names = spec.dialect.names["message"]
        messages = Enum({code & 15: name.partition(",")[0] for code, name in self._names.items()})
        self._parts: tuple[BitField, ...] = (
            (BitField("MSG", bits(0, 7), codec=Enum(self._names)),)
            if spec.dialect.generation >= 11
            else (
                BitField("MSG", bits(0, 3), codec=messages),
                BitField("MSG_OP", bits(4, 6)),
                BitField("STREAM", bits(8, 9)),
            )
        )
        self._used = sum(part.mask for part in self._parts)

    def parts(self) -> tuple[BitField, ...]:
        return self._parts

    def show(self, word: int) -> str:
        code = self.field.extract(word)
        if code & self._used in self._names:
            return f"sendmsg({self._names[code & self._used]})"
        if code & ~self._used:
            return str(code)
        return "sendmsg({}, {}, {})".format(*(part.extract(word) for part in self._parts), 0, 0)

    def _parse_calls(self, calls: dict[str, str], word: int) -> int:
        _known(calls, ["sendmsg"])
        items = [item.strip() for item in calls["sendmsg"].upper().split(",")]
        codes = {name: code for code, name in self._names.items()}
        for name in (", ".join(items), ", ".join([*items, "0"])):
            if name in codes:
                return word & ~self._used | codes[name]
        items = [self._number_of(item, place) for place, item in enumerate(items)]
        if parse_integer(items[0]) is None or any(parse_integer(item) != 0 for item in items[len(self._parts) :]):
            name = ", ".join(items)
            raise EditError(f"{quoted(name)} is not a message of this processor.{did_you_mean(name, codes)}")
        for part, item in zip(self._parts, [*items, "0", "0"], strict=False):
            word = insert_number(part, item, word, UNSIGNED)
        return word

    def _number_of(self, item: str, place: int) -> str:
        """Names and numbers may be mixed, as in sendmsg(MSG_GS, 2, 1)."""
        codes = (code for code, name in self._names.items() if name.split(", ")[place : place + 1] == [item])
        return next((str(self._parts[place].extract(code)) for code in codes), item)


class Version(Named):
    """The operand of s_version."""

    takes_the_rest = True

    _GENERATIONS: Mapping[int, str] = {0: "GFX7", 4: "GFX10", 6: "GFX11", 9: "GFX12"}

    def name(self, code: int, word: int) -> str:
        if code & 0x1F00:
            return hex(code)
        number = code & 0xFF
        text = f"UC_VERSION_{self._GENERATIONS[number]}" if number in self._GENERATIONS else str(number)
        for bit, flag in enumerate(("W64", "W32", "MDP"), 13):
            if code >> bit & 1:
                text = f"{f'({text})' if '|' in text else text}|UC_VERSION_{flag}_BIT"
        return text

    def names(self, word: int) -> dict[int, str]:
        codes = (flags << 13 | number for flags in range(8) for number in range(256))
        return {code: self.name(code, word) for code in codes}


class Swizzle(Named):
    """The offset of ds_swizzle_b32, which says how lanes exchange values."""

    def name(self, code: int, word: int) -> str:
        pattern = self._pattern(code)
        if pattern:
            return f"offset:swizzle({pattern})"
        return f"offset:{code}" if code else ""

    def parse(self, text: str, word: int) -> int:
        call = re.fullmatch(r"offset:swizzle\((\w+),(.*)\)", canonical(text))
        if not call:
            return insert_number(self.field, text.partition(":")[2] if text else "0", word)
        code = _swizzle_code(call[1].upper(), call[2])
        if code is None or (code >= 0xC000 and self.spec.dialect.generation < 9):
            raise EditError(f"{quoted(text)} is not a swizzle. The patterns are {_SWIZZLES}.")
        return self.field.insert(word, code)

    def _pattern(self, code: int) -> str:
        if code >= 0xC000 and self.spec.dialect.generation >= 9:
            return f"FFT,{code & 31}" if code >= 0xE000 else f"ROTATE,{code >> 10 & 1},{code >> 5 & 31}"
        if code >> 8 == 0x80:
            return f"QUAD_PERM,{code & 3},{code >> 2 & 3},{code >> 4 & 3},{code >> 6 & 3}"
        return _bitmask_pattern(code & 31, code >> 5 & 31, code >> 10) if 0 < code < 0x8000 else ""


_SWIZZLES = (
    'QUAD_PERM,0,1,2,3; SWAP,16; REVERSE,8; BROADCAST,8,0; BITMASK_PERM,"01pip"; and from gfx9 FFT,5; ROTATE,1,4'
)


def _swizzle_code(mode: str, arguments: str) -> int | None:
    if mode == "BITMASK_PERM" and re.fullmatch(r'"[01pi]{5}"', arguments):
        keep, force, flip = (
            sum(1 << bit for bit, letter in enumerate(reversed(arguments[1:-1])) if letter in letters)
            for letters in ("pi", "1", "i")
        )
        return keep | force << 5 | flip << 10
    numbers = [int(item) if re.fullmatch(r"[0-9]{1,2}", item) else 99 for item in arguments.split(",")]
    match mode, numbers:
        case "QUAD_PERM", [_, _, _, _] if max(numbers) < 4:
            return 0x8000 | sum(lane << 2 * index for index, lane in enumerate(numbers))
        case "SWAP", [1 | 2 | 4 | 8 | 16 as group]:
            return 31 | group << 10
        case "REVERSE", [2 | 4 | 8 | 16 | 32 as group]:
            return 31 | group - 1 << 10
        case "BROADCAST", [2 | 4 | 8 | 16 | 32 as group, lane] if lane < group:
            return 32 - group | lane << 5
        case "FFT", [pattern] if pattern < 32:
            return 0xE000 | pattern
        case "ROTATE", [0 | 1 as direction, count] if count < 32:
            return 0xC000 | direction << 10 | count << 5
    return None


def _bitmask_pattern(keep: int, force: int, flip: int) -> str:
    """A lane reads from lane `(its number & keep | force) ^ flip`."""
    if keep == 31 and not force and flip.bit_count() == 1:
        return f"SWAP,{flip}"
    if keep == 31 and not force and flip and (flip + 1).bit_count() == 1:
        return f"REVERSE,{flip + 1}"
    group = 32 - keep
    if group > 1 and group.bit_count() == 1 and force < group and not flip:
        return f"BROADCAST,{group},{force}"
    from_zeros, from_ones = force ^ flip, (keep | force) ^ flip
    letters = ("0pi1"[(from_zeros >> bit & 1) * 2 + (from_ones >> bit & 1)] for bit in reversed(range(5)))
    return f'BITMASK_PERM,"{"".join(letters)}"'
