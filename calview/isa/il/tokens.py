"""One IL instruction: reading its tokens in the order that its opcode and their own bits dictate."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from calview.core.bitfields import BitField, field_codes
from calview.core.codecs import FLOAT, HEX, SIGNED, UNSIGNED, Choice, Codec
from calview.core.errors import DecodeError
from calview.core.text import decode_text
from calview.isa.il.tables import Opcode, opcode_fields, opcodes, token_fields, value_codec
from calview.isa.vocabulary import CONSTANT

TOKEN_SIZE = 4
RELATIVE = 1
REGISTER_RELATIVE = 2
DEEPEST_INDEX = 8

# What each kind of token is for, and the codec of the whole dword.
_KINDS: dict[str, tuple[str, Codec]] = {
    "LANG": ("The language that the shader was translated from.", HEX),
    "VERSION": ("The kind of shader and the version of the IL.", HEX),
    "OPCODE": ("The operation and its options.", HEX),
    "PRI_MODIFIER": ("More options, whose meaning depends on the operation.", HEX),
    "SEC_MODIFIER": ("Yet more options, whose meaning depends on the operation.", HEX),
    "OPERAND": ("A register, and which further tokens describe it.", HEX),
    "DST_MOD": ("The destination's write mask, scale and clamp.", HEX),
    "SRC_MOD": ("The source's swizzle and modifiers.", HEX),
    "REL_ADDR": ("The address register or loop counter that indexes the operand.", HEX),
    "IMMEDIATE": ("Added to the operand's index. In a declaration, the number of elements.", UNSIGNED),
    "RESOURCE_FORMAT": ("The format of each component of the resource.", HEX),
    "UAV_FORMAT": ("The shape and the format of the UAV.", HEX),
    "ADDRESS_OFFSET": ("Offsets to the coordinates.", HEX),
    "MACRO_COUNTS": ("How many arguments and results the macro has.", HEX),
    "DATA": ("A constant.", CONSTANT),
    "DWORDS": ("How many dwords follow.", UNSIGNED),
    "TEXT": ("The comment, ended by a NUL. AMD's compiler leaves stray bytes after it.", HEX),
    "THREADS": ("The size of a thread group in one dimension.", UNSIGNED),
    "FUNCTION": ("The number of the function.", UNSIGNED),
    "VALUE": ("The value that this branch is for.", SIGNED),
    "STRIDE": ("The size of one element, in bytes.", UNSIGNED),
    "LENGTH": ("The length that the declaration gives, in bytes.", UNSIGNED),
    "SIZE": ("The size in bytes.", UNSIGNED),
    "COUNT": ("How many there are.", UNSIGNED),
    "FACTOR": ("The largest tessellation factor.", FLOAT),
}


def token_codec(kind: str) -> Codec:
    """Of the whole dword. One of no particular kind is a constant."""
    return _KINDS.get(kind, _KINDS["DATA"])[1]


def _opcode_of(word: int) -> tuple[int, Opcode | None]:
    code = token_fields("OPCODE")[0].extract(word)
    return code, opcodes().get(code)


def _fields(kind: str, word: int) -> tuple[BitField, ...]:
    return opcode_fields(_opcode_of(word)[1]) if kind == "OPCODE" else token_fields(kind)


@lru_cache(maxsize=4096)
def token_codes(kind: str, word: int) -> Mapping[str, int]:
    """A stream repeats a few hundred tokens many times over."""
    return field_codes(_fields(kind, word), word)


class Token(NamedTuple):
    """One dword, but for a comment's text, which is all one token."""

    name: str
    """Its place in the instruction, such as SRC1_MOD."""
    kind: str
    offset: int
    size: int
    word: int

    @property
    def fields(self) -> tuple[BitField, ...]:
        return _fields(self.kind, self.word)

    @property
    def about(self) -> str:
        return _KINDS[self.kind][0]

    @property
    def codec(self) -> Codec:
        return token_codec(self.kind)

    @property
    def codes(self) -> Mapping[str, int]:
        return token_codes(self.kind, self.word)

    @property
    def as_text(self) -> str:
        return decode_text(self.word.to_bytes(self.size, "little").partition(b"\0")[0])


class IlOperand(NamedTuple):
    register: Token
    modifier: Token | None
    indexed_by: "Token | IlOperand | None"
    second_index: "IlOperand | None"
    immediate: Token | None

    @property
    def register_type(self) -> Choice | None:
        code = self.register.codes["TYPE"]
        return next((choice for choice in value_codec("register").choices(8) if choice.code == code), None)


class IlInstruction(NamedTuple):
    opcode: Opcode | None
    """None for the two tokens that head a stream."""
    tokens: tuple[Token, ...]
    destinations: tuple[IlOperand, ...] = ()
    sources: tuple[IlOperand, ...] = ()
    extras: tuple[Token, ...] = ()
    """The dwords after the operands."""
    depth: int = 0
    """How many blocks it lies in, up to a limit that keeps a damaged stream's listing narrow."""

    @property
    def offset(self) -> int:
        return self.tokens[0].offset

    @property
    def size(self) -> int:
        return self.tokens[-1].offset + self.tokens[-1].size - self.offset

    @property
    def name(self) -> str:
        return self.opcode.text if self.opcode else self.tokens[0].name

    def token(self, name: str) -> Token | None:
        return next((token for token in self.tokens if token.name == name), None)


class _Reader:
    def __init__(self, data: bytes, offset: int) -> None:
        self._data = data
        self._start = self._offset = offset
        self.tokens: list[Token] = []

    def peek(self, size: int = TOKEN_SIZE) -> int:
        if self._offset + size > len(self._data):
            raise DecodeError(f"The stream ends inside the instruction at byte 0x{self._start:x} of it.")
        return int.from_bytes(self._data[self._offset : self._offset + size], "little")

    def take(self, kind: str, name: str = "", size: int = TOKEN_SIZE) -> Token:
        self.tokens.append(Token(name or kind, kind, self._offset, size, self.peek(size)))
        self._offset += size
        return self.tokens[-1]

    def series(self, kind: str, count: int) -> tuple[Token, ...]:
        return tuple(self.take(kind, f"{kind}{number}") for number in range(count))

    def operand(self, name: str, modifier_kind: str = "SRC_MOD", nesting: int = 0) -> IlOperand:
        where = f"The operand at byte 0x{self._offset:x} of the stream"
        if nesting > DEEPEST_INDEX:
            raise DecodeError(f"{where} is an index nested more than {DEEPEST_INDEX} deep.")
        register = self.take("OPERAND", name)
        codes = register.codes
        if codes["EXTENDED"] or codes["ADDRESSING"] > REGISTER_RELATIVE:
            cause = "EXTENDED set" if codes["EXTENDED"] else f"ADDRESSING {codes['ADDRESSING']}"
            raise DecodeError(f"{where} has {cause}, so its length is unknown.")
        modifier = self.take(modifier_kind, f"{name}_MOD") if codes["MODIFIER"] else None
        index: Token | IlOperand | None = None
        if codes["ADDRESSING"] == RELATIVE:
            index = self.take("REL_ADDR", f"{name}_REL_ADDR")
        elif codes["ADDRESSING"] == REGISTER_RELATIVE:
            index = self.operand(f"{name}_INDEX", nesting=nesting + 1)
        second = self.operand(f"{name}_INDEX2", nesting=nesting + 1) if codes["DIMENSION"] else None
        immediate = self.take("IMMEDIATE", f"{name}_IMMEDIATE") if codes["IMMEDIATE"] else None
        return IlOperand(register, modifier, index, second, immediate)

    def finish(self, opcode: Opcode, destinations: int, sources: int) -> IlInstruction:
        names = ["DST"] if destinations == 1 else [f"DST{number}" for number in range(destinations)]
        written = tuple(self.operand(name, "DST_MOD") for name in names)
        read = tuple(self.operand(f"SRC{number}") for number in range(sources))
        extras = tuple(self.take(name if name in _KINDS else "DATA", name) for name in opcode.extras)
        return IlInstruction(opcode, tuple(self.tokens), written, read, extras)

    def finish_with(self, opcode: Opcode, extras: tuple[Token, ...]) -> IlInstruction:
        return IlInstruction(opcode, tuple(self.tokens), extras=extras)


def decode_header_token(data: bytes, offset: int, kind: str) -> IlInstruction:
    return IlInstruction(None, (_Reader(data, offset).take(kind),))


def decode_instruction(data: bytes, offset: int) -> IlInstruction:
    """Raises `DecodeError` where the instruction's length cannot be known, or the data ends within it."""
    reader = _Reader(data, offset)
    code, opcode = _opcode_of(reader.peek())
    if opcode is None or opcode.evidence == "unknown":
        name = f" ({opcode.text})" if opcode else ""
        raise DecodeError(f"Opcode {code}{name}, at byte 0x{offset:x} of the stream, is of unknown shape.")
    codes = reader.take("OPCODE").codes
    return _READERS.get(opcode.name, _regular)(reader, opcode, codes)


def _regular(reader: _Reader, opcode: Opcode, codes: Mapping[str, int]) -> IlInstruction:
    for flag in ("PRI_MODIFIER", "SEC_MODIFIER"):
        if codes.get(flag):
            reader.take(flag)
    sources = opcode.sources + codes.get("INDEXED", 0)
    if codes.get("INDEXED") and "SAMPLER" in codes:
        reader.take("RESOURCE_FORMAT")
        sources += 1
    if codes.get("ADDRESS_OFFSET"):
        reader.take("ADDRESS_OFFSET", "OFFSETS")
    return reader.finish(opcode, opcode.destinations, sources)


def _comment(reader: _Reader, opcode: Opcode, codes: Mapping[str, int]) -> IlInstruction:
    length = reader.take("DWORDS").word
    return reader.finish_with(opcode, (reader.take("TEXT", size=length * TOKEN_SIZE),) if length else ())


def _constant_buffer(reader: _Reader, opcode: Opcode, codes: Mapping[str, int]) -> IlInstruction:
    if not codes["PRI_MODIFIER"]:
        return reader.finish(opcode, 0, 1)
    return reader.finish_with(opcode, reader.series("DATA", reader.take("DWORDS").word))


def _group_size(reader: _Reader, opcode: Opcode, codes: Mapping[str, int]) -> IlInstruction:
    return reader.finish_with(opcode, reader.series("THREADS", codes["DIMENSIONS"]))


def _macro_call(reader: _Reader, opcode: Opcode, codes: Mapping[str, int]) -> IlInstruction:
    counts = reader.take("MACRO_COUNTS").codes
    return reader.finish(opcode, counts["OUTPUTS"], counts["INPUTS"])


_READERS: dict[str, Callable[[_Reader, Opcode, Mapping[str, int]], IlInstruction]] = {
    "COMMENT": _comment,
    "DCL_CONST_BUFFER": _constant_buffer,
    "DCL_NUM_THREAD_PER_GROUP": _group_size,
    "DCL_TOTAL_NUM_THREAD_GROUP": _group_size,
    "MACROCALL": _macro_call,
}
