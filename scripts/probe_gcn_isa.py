"""Regenerate the opcode and name tables in calview/isa/data/gcn from LLVM's disassembler.

    python scripts/probe_gcn_isa.py [TABLE or MODEL...]

What is not named is kept as it is, and so are gfx6 and gfx7, which LLVM cannot disassemble. It asks LLVM 22. Only
gfx1170, and the opcodes of gfx1250 and gfx1251 that came later, need libLLVM.so.23.1 on the library path.
"""

import re
import sys
from collections.abc import Container, Iterator
from dataclasses import replace

from gcn_isa_aliases import probe_aliases
from gcn_isa_candidates import with_bank
from gcn_isa_oracle import NEXT_RELEASE, RELEASE, Answer, Oracle
from gcn_isa_syntax import Ask, OpcodeProbe, find_seed

from calview.core.tables import table_path
from calview.isa.gcn.dialects import Dialect, dialects, models
from calview.isa.gcn.forms import Opcode, OpcodeTable, row_encodings
from calview.isa.gcn.layouts import Layout, layouts
from calview.isa.gcn.mnemonics import aliases_of

OLDEST_PROBED = 8
SOURCE = (
    "# Written by scripts/probe_gcn_isa.py from the behaviour of LLVM 22 and 23 (Apache-2.0 WITH LLVM-exception).\n"
)
DUAL_MOV = 8


def release_for(dialect: Dialect) -> int:
    return NEXT_RELEASE if dialect.model == "gfx1170" else RELEASE


def word_of(layout: Layout, **codes: int) -> int:
    word = layout.blank
    for name, code in codes.items():
        word = layout.fields[name].insert(word, code)
    return word


def probe_names(dialect: Dialect) -> dict[str, dict[int, str]]:
    ask, by_name = Oracle(dialect.model, release=release_for(dialect)), layouts(dialect.table)

    def collect(pattern: str, words: dict[int, int]) -> dict[int, str]:
        answers = {code: ask(word) for code, word in words.items()}
        return {
            code: match[1] for code, answer in answers.items() if answer and (match := re.search(pattern, answer.text))
        }

    def opcode_of(layout: Layout, name: str) -> int:
        return next(code for code in range(128) if (found := ask(word_of(layout, OP=code))) and name in found.text)

    sopk, sopp = by_name["SOPK"], by_name["SOPP"]
    getreg, sendmsg = opcode_of(sopk, "s_getreg_b32"), opcode_of(sopp, "s_sendmsg ")
    messages = range(256) if dialect.generation >= 11 else [code for code in range(1024) if not code & 0x80]
    names = {
        # The disassembler names operands that a processor lacks, so these are kept as the assembler gave them.
        "operand": dialect.names["operand"],
        "hwreg": collect(r"(HW_\w+)", {code: word_of(sopk, OP=getreg, SIMM16=code) for code in range(64)}),
        "message": collect(r"\((MSG.*)\)", {code: word_of(sopp, OP=sendmsg, SIMM16=code) for code in messages}),
        "dpp": collect(
            r"v0 (\w\S+) row_mask",
            {code: word_of(by_name["VOP1+DPP16"], OP=1, DPP_CTRL=code) for code in range(256, 512)},
        ),
    }
    if "EXP" in by_name:
        names["target"] = collect(
            r"^\w+ (?!invalid)(\w+),? off", {code: word_of(by_name["EXP"], TGT=code) for code in range(64)}
        )
    typed = by_name.get("MTBUF") or by_name["VBUFFER"]
    load = word_of(typed, OP=0 if "MTBUF" in by_name else 128)
    if "FORMAT" in typed.fields:
        words = {code: typed.fields["FORMAT"].insert(load, code) for code in range(128)}
        return names | {"format": collect(r"\[(BUF_\w+)", words)}
    names["dfmt"] = collect(r"(BUF_DATA\w+)", {code: word_of(typed, DFMT=code) for code in range(16)})
    names["nfmt"] = collect(r"(BUF_NUM\w+)", {code: word_of(typed, NFMT=code) for code in range(8)})
    # LLVM leaves the default formats out of its text, but reads their names.
    return names | {
        "dfmt": names["dfmt"] | {1: "BUF_DATA_FORMAT_8"},
        "nfmt": names["nfmt"] | {0: "BUF_NUM_FORMAT_UNORM"},
    }


def half_of(oracle: Oracle, half: int) -> Ask:
    """An oracle that sees one of the two operations of VOPD."""

    def ask(word: int) -> Answer | None:
        answer = oracle(word)
        return Answer(answer.size, answer.text.split(" :: ")[half]) if answer and " :: " in answer.text else None

    return ask


def probe_opcodes(
    dialect: Dialect, release: int, features: str = "", known: Container[tuple[str, int]] = ()
) -> Iterator[Opcode]:
    in_wave64 = features if dialect.is_gfx125 else f"{features},+wavefrontsize64".lstrip(",")
    oracles = Oracle(dialect.model, features, release), Oracle(dialect.model, in_wave64, release)
    for layout in layouts(dialect.table).values():
        if "NSA" in layout.name:
            continue
        fields = layout.opcode_fields
        for half, (encoding, field) in enumerate(zip(row_encodings(layout), fields, strict=True)):
            ask, ask_wave64 = (half_of(oracle, half) for oracle in oracles) if len(fields) > 1 else oracles
            blank = fields[1 - half].insert(layout.blank, DUAL_MOV) if len(fields) > 1 else layout.blank
            for opcode in (code for code in range(1 << field.width) if (encoding, code) not in known):
                seed = find_seed(dialect, layout, field.insert(blank, opcode), ask)
                if seed is not None and belongs(dialect, layout, seed, ask):
                    yield OpcodeProbe(dialect, layout, seed, ask, ask_wave64, release).row(encoding, opcode)


def belongs(dialect: Dialect, layout: Layout, seed: int, ask: Ask) -> bool:
    """Whether the word is of this layout, rather than of another that has the same leading bits."""
    by_name, answer = layouts(dialect.table), ask(seed)
    assert answer
    if any(other.matches(seed) and other.mask.bit_count() > layout.mask.bit_count() for other in by_name.values()):
        return False
    if layout.marker and not re.search("row_mask|dpp8|src0_sel|^v_nop$", answer.text):
        return False
    if layout.base in ("VOP3", "VOP3B"):
        with_carry = ask(by_name["VOP3B"].fields["SDST"].insert(seed, 8))
        return (layout.base == "VOP3B") == bool(with_carry and with_carry.tokens[2:3] in (["s8"], ["s[8:9]"]))
    if layout.base in ("VOP3P", "MFMA"):
        return (layout.base == "MFMA") == bool(re.match(r"v_s?mfmac?_(?!ld_scale)", answer.text))
    return "_SCALE" not in layout.base or answer.size == layout.size


def with_upper_halves(plain: dict[tuple[str, int], Opcode], true16: Iterator[Opcode]) -> None:
    """LLVM reads gfx12 without register halves, and so drops or refuses `.h`. Those rows learn of it."""
    for row in true16:
        key = row.encoding, row.opcode
        known = plain.setdefault(key, row)
        halves = dict(re.findall(r"(\w+):\S*\+half=([\w.]+)", row.operands))
        operands = [
            f"{entry}+{option}={bit}" if bit and "+half" not in entry else entry
            for entry in known.operands.split()
            for bit in [halves.get(entry.partition(":")[0], "")]
            for option in ["listed" if bit in known.modifiers else "high"]
        ]
        plain[key] = known._replace(operands=" ".join(operands))


def probe_successor(dialect: Dialect) -> list[Opcode]:
    """gfx1170 keeps each row of gfx1150, unless the later release tells the two apart there."""
    earlier = replace(dialect, model="gfx1150")
    old_rows, unchanged = OpcodeTable(earlier), set(probe_opcodes(earlier, NEXT_RELEASE))
    return [
        old_rows.rows(row.encoding).get(row.opcode, row) if row in unchanged else row
        for row in probe_opcodes(dialect, NEXT_RELEASE)
    ]


def probe_model(dialect: Dialect) -> list[Opcode]:
    dialect = replace(dialect, wave_size=32 if dialect.generation >= 10 else 64)
    probed = probe_opcodes(dialect, RELEASE) if release_for(dialect) == RELEASE else probe_successor(dialect)
    rows = {(row.encoding, row.opcode): row for row in probed}
    if dialect.generation == 12:
        with_upper_halves(rows, probe_opcodes(dialect, RELEASE, "+real-true16"))
    if dialect.is_gfx125:
        later = [*rows.values(), *probe_opcodes(dialect, NEXT_RELEASE, known=rows)]
        return [
            row._replace(operands=" ".join(with_bank(one, row.name) for one in row.operands.split())) for row in later
        ]
    images = [row for row in rows.values() if row.encoding == "MIMG"]
    with_lists = [row._replace(encoding=name) for name in layouts(dialect.table) if "NSA" in name for row in images]
    return [*rows.values(), *with_lists]


def processors_column(found: list[Dialect]) -> str:
    """Whole tables by their own names, the rest by model."""
    whole = {dialect.table for dialect in found} - {dialect.table for dialect in models() if dialect not in found}
    return " ".join(dict.fromkeys(dialect.table if dialect.table in whole else dialect.model for dialect in found))


def write_names(chosen: list[Dialect]) -> None:
    holders: dict[tuple[str, int, str], list[Dialect]] = {}
    for dialect in models():
        groups = probe_names(dialect) if dialect in chosen else dialect.names
        for group, names in groups.items():
            for code, name in names.items():
                holders.setdefault((group, code, name), []).append(dialect)
    lines = [
        f"{group}\t{code}\t{name}\t{processors_column(found)}\n"
        for (group, code, name), found in sorted(holders.items())
    ]
    header = "# The names of scalar operands, hardware registers, messages, DPP controls, export targets and formats.\n"
    table_path("isa/data/gcn/names").write_text(f"{header}{SOURCE}group\tcode\tname\tprocessors\n{''.join(lines)}")


def borrowed_aliases(dialect: Dialect) -> Iterator[tuple[str, str]]:
    """LLVM 23 comes without llvm-mc to ask. gfx1170 is gfx1150 with some instructions of gfx1200, under their names."""
    known = OpcodeTable(dialect).by_mnemonic
    pairs = aliases_of(dialects()["gfx1200"]) | aliases_of(dialects()["gfx1150"])
    return ((alias, name) for alias, name in pairs.items() if name in known and alias not in known)


def write_aliases(chosen: list[Dialect]) -> None:
    holders: dict[str, list[Dialect]] = {}
    for dialect in models():
        probe = probe_aliases if release_for(dialect) == RELEASE else borrowed_aliases
        for alias, name in probe(dialect) if dialect in chosen else aliases_of(dialect).items():
            holders.setdefault(f"{alias}={name}", []).append(dialect)
    lines: dict[str, list[str]] = {}
    for pair, found in sorted(holders.items()):
        lines.setdefault(processors_column(found), []).append(pair)
    body = "".join(f"{processors}\t{' '.join(pairs)}\n" for processors, pairs in sorted(lines.items()))
    header = "# Other names that the assembler takes for an instruction, as ALIAS=NAME.\n"
    table_path("isa/data/gcn/aliases").write_text(f"{header}{SOURCE}processors\taliases\n{body}")


def table_text(holders: dict[Opcode, str]) -> str:
    """Opcodes with the same syntax share a line."""
    lines: dict[tuple[str, ...], list[str]] = {}
    for row, processors in sorted(holders.items()):
        syntax = (row.encoding, processors, row.suffix, row.operands, row.modifiers, row.needs)
        lines.setdefault(syntax, []).append(f"{row.opcode}={row.name}")
    body = ["\t".join(column or "-" for column in (*syntax, " ".join(opcodes))) for syntax, opcodes in lines.items()]
    return "\n".join(["encoding\tprocessors\tsuffix\toperands\tmodifiers\tneeds\topcodes", *body, ""])


def write_table(table: str, chosen: list[Dialect]) -> None:
    members = [dialect for dialect in models() if dialect.table == table]
    holders: dict[Opcode, list[Dialect]] = {}
    for dialect in members:
        kept = dict.fromkeys(row for rows in OpcodeTable(dialect).by_mnemonic.values() for row in rows)
        for row in probe_model(dialect) if dialect in chosen else kept:
            holders.setdefault(row, []).append(dialect)
    columns = {row: "-" if found == members else processors_column(found) for row, found in holders.items()}
    header = f"# The opcodes of {table}. docs/machine-code.md explains the columns.\n"
    table_path(f"isa/data/gcn/{table}").write_text(header + SOURCE + table_text(columns))
    print(f"{table}: {len(holders)} rows")


if __name__ == "__main__":
    named = [one for one in models() if one.is_among(" ".join(sys.argv[1:]) or "-")]
    probed = [one for one in named if one.generation >= OLDEST_PROBED]
    write_names(probed)
    for name in dict.fromkeys(one.table for one in probed):
        write_table(name, probed)
    write_aliases(named)
