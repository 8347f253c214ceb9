"""From a typed name to the opcodes that it may mean, with LLVM's other spellings."""

from bisect import bisect_left
from functools import cache
from itertools import takewhile

from calview.core.errors import EditError
from calview.core.text import did_you_mean, quoted
from calview.isa.gcn.decoder import InstructionSet
from calview.isa.gcn.dialects import Dialect, read_table
from calview.isa.gcn.forms import Opcode, Operation

# The encodings that a suffix asks for. LLVM takes one even where it prints none, as in v_fma_f32_e64.
_SHORT = ("VOP1", "VOP2", "VOPC", "VINTRP")
_LONG = ("VOP3", "VOP3B", "VOP3P", "MFMA", "MFMA_SCALE")
_SUFFIXES = {
    "_e64_dpp": [f"{base}+{extension}" for base in _LONG for extension in ("DPP16", "DPP8")],
    "_dpp": [f"{base}+{extension}" for base in _SHORT + _LONG for extension in ("DPP16", "DPP8")],
    "_sdwa": [f"{base}+{extension}" for base in _SHORT for extension in ("SDWA", "SDWAB")],
    "_e32": list(_SHORT),
    "_e64": list(_LONG),
}


@cache
def aliases_of(dialect: Dialect) -> dict[str, str]:
    """The name that each alias stands for."""
    rows = (pairs for processors, pairs in read_table("aliases") if dialect.is_among(processors))
    return dict(pair.split("=") for pairs in rows for pair in pairs.split())


def _rows(isa: InstructionSet, mnemonic: str) -> list[Opcode]:
    known, aliases = isa.opcodes.by_mnemonic, aliases_of(isa.dialect)
    if rows := known.get(mnemonic) or known.get(aliases.get(mnemonic, "")):
        return rows
    for suffix, encodings in _SUFFIXES.items():
        if mnemonic.endswith(suffix):
            name = mnemonic.removesuffix(suffix)
            return [row for row in known.get(aliases.get(name, name), ()) if row.encoding in encodings]
    return []


_OLDER_WIDTHS = {"b8": "byte", "u8": "ubyte", "i8": "sbyte", "b16": "short", "u16": "ushort", "i16": "sshort"}
_OLDER_WIDTHS |= {"b32": "dword", **{f"b{32 * count}": f"dwordx{count}" for count in (2, 3, 4, 8, 16)}}


def rows_named(isa: InstructionSet, mnemonic: str) -> list[Opcode]:
    """The opcodes of a lower-case mnemonic. Without a suffix, that is those of every encoding."""
    if rows := _rows(isa, mnemonic):
        return rows
    stem = next((mnemonic.removesuffix(suffix) for suffix in _SUFFIXES if mnemonic.endswith(suffix)), "")
    if spellings := dict.fromkeys(row.mnemonic for row in _rows(isa, stem)):
        raise EditError(f"{stem} lacks that encoding on this processor. It has {', '.join(spellings)}.")
    hint = did_you_mean(mnemonic, _names(isa))
    if _rows(isa, older := _before_gfx11(mnemonic)):
        hint = f" Here it is called {older}."
    raise EditError(f"{quoted(mnemonic)} is not an instruction of this processor.{hint}")


def _before_gfx11(mnemonic: str) -> str:
    """gfx11 gave the loads and stores new names."""
    if mnemonic.startswith("ds_"):
        return (
            mnemonic.replace("_load", "_read")
            .replace("_store", "_write")
            .replace("_2addr", "2")
            .replace("_stride", "st")
        )
    stem, _, width = mnemonic.rpartition("_")
    return f"{stem}_{_OLDER_WIDTHS.get(width, width)}"


@cache
def _names(isa: InstructionSet) -> list[str]:
    return sorted({rows[0].name for rows in isa.opcodes.by_mnemonic.values()})


def completions(isa: InstructionSet, prefix: str) -> list[str]:
    """The mnemonics that start so, in alphabetical order. Suffixes such as _e64 are offered once the name is whole."""
    prefix, names = prefix.lower(), _names(isa)
    plain = list(takewhile(lambda name: name.startswith(prefix), names[bisect_left(names, prefix) :]))
    return plain or sorted(mnemonic for mnemonic in isa.opcodes.by_mnemonic if mnemonic.startswith(prefix))


def syntax_of(isa: InstructionSet, row: Opcode) -> str:
    """The names of an opcode's operands, and its modifiers in brackets."""
    operation = Operation(isa.dialect, isa.layouts[row.layout], row)
    operands = ", ".join(piece.label for piece in operation.operands)
    return " ".join([operands, *(f"[{piece.spec.argument}]" for piece in operation.modifiers)]).strip()


def signature(isa: InstructionSet, mnemonic: str) -> str:
    """Such as `v_add_f32_e32 VDST, SRC0, VSRC1`, for the shortest encoding. Empty if there is no such instruction."""
    rows = _rows(isa, mnemonic.lower())
    if not rows:
        return ""
    row = min(rows, key=lambda row: ("+" in row.encoding, isa.layouts[row.layout].size))
    return f"{row.mnemonic} {syntax_of(isa, row)}".strip()
