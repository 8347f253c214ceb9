"""What a mnemonic, a field or a special operand means, for `calview explain`."""

from collections.abc import Iterable, Iterator
from functools import cache

from calview.isa.terascale.fields import description
from calview.isa.terascale.instructions import class_fields
from calview.isa.terascale.tables import FAMILIES, Opcode, opcodes, rows_of
from calview.isa.vocabulary import Term

_SLOTS = {
    "any": "any of x, y, z, w and t",
    "vector": "x, y, z or w",
    "trans": "t",
    "two": "two vector slots together",
    "four": "all four vector slots together",
}
_EXAMPLES = {
    "CF_EXPORT": "{}: PIX0, R0",
    "CF_MEM": "{}_WRITE_IND: [0+R1.x], R0",
    "CF_RAT": "{}_STORE_RAW: RAT(11)[R1].x___, R0",
    "RAT": "MEM_RAT_{}: RAT(11)[R1].x___, R0",
    "TEX": "{} R0, R1.xy00, t0, s0",
    "VTX": "{} R0.x___, R1.x, fc153  FETCH_TYPE(NO_INDEX_OFFSET)",
    "MEM": "{} R0, R1.x",
    "GDS": "{} R0.x___, R1.xyz, R2",
}
_TRANS_ON_CAYMAN = "repeated over the vector slots"


def look_up(word: str, family: str | None = None) -> list[Term]:
    """Every meaning of the word, in one family or in all."""
    families = [family] if family else list(FAMILIES)
    word = word.strip().lower()
    return [*_instructions(word, families), *_fields(word, families), *_operands(word, families)]


@cache
def known_words() -> frozenset[str]:
    words = {name for family in FAMILIES for opcode in opcodes(family).values() for name in opcode.names}
    return frozenset(words | {row["field"] for family in FAMILIES for row in rows_of(family, "words")})


def _by_family(label: str, texts: dict[str, str]) -> Iterator[tuple[str, str]]:
    """One line for each text, with the families that it holds for."""
    for text in dict.fromkeys(filter(None, texts.values())):
        yield label, f"{text} ({_names(family for family in texts if texts[family] == text)})"


def _names(families: Iterable[str]) -> str:
    return ", ".join(FAMILIES[family] for family in families)


def _instructions(word: str, families: list[str]) -> Iterator[Term]:
    by_kind: dict[str, dict[str, Opcode]] = {}
    for family in families:
        for opcode in opcodes(family).values():
            if opcode.answers_to(word):
                by_kind.setdefault(opcode.kind, {})[family] = opcode
    for kind, found in by_kind.items():
        first = next(iter(found.values()))
        details = [
            *_by_family("Opcode", {family: _number(opcode) for family, opcode in found.items()}),
            *_by_family("Slots", {family: _slots(family, opcode) for family, opcode in found.items()}),
        ]
        if first.slots:
            details.append(("Sources", ", ".join("abc"[: first.sources]) or "none"))
        if example := example_of(first):
            details.append(("Example", example))
        if first.names[1:]:
            details.append(("Also written", ", ".join(first.names[1:])))
        yield Term(first.name, f"TeraScale instruction, class {kind}", first.about, tuple(details))


def example_of(opcode: Opcode) -> str:
    """A line of source text. It is empty where the operands depend on more than the opcode's class."""
    sources = ("R1.x", "R2.y", "R3.z")[: opcode.sources]
    if opcode.name.startswith(("MOVA", "DS_")) or opcode.name in ("LDS_IDX_OP", "SEMFETCH", "TF_WRITE", "ALU_EXT"):
        return ""
    if opcode.kind in ("ALU_OP2", "ALU_OP3"):
        return f"{opcode.name} {', '.join(['R0.x' if sources else '____', *sources])}"
    if opcode.kind == "LDS":
        return f"{opcode.name} {', '.join(sources)}"
    if opcode.role in ("alu", "fetch"):
        return f"{opcode.name}:"
    return _EXAMPLES.get(opcode.kind, "").format(opcode.name)


def _number(opcode: Opcode) -> str:
    return f"{opcode.code} with INST_MOD {opcode.variant}" if opcode.variant else str(opcode.code)


def _slots(family: str, opcode: Opcode) -> str:
    if family == "cayman" and opcode.slots in ("any", "trans"):
        return _SLOTS["vector"] if opcode.slots == "any" else _TRANS_ON_CAYMAN
    return _SLOTS.get(opcode.slots, "")


def _fields(word: str, families: list[str]) -> Iterator[Term]:
    """One term for each meaning, as the newest of the families has it."""
    terms = {}
    for family in families:
        for kind, fields in class_fields(family).items():
            for field in (field for field in fields if field.name.lower() == word):
                is_opcode = description(kind, field.name)["codec"] == "opcode"
                choices = () if description(kind, field.name)["codec"] == "source" else field.codec.choices(field.width)
                name = f"{field.name} of {kind} on {FAMILIES[family]}" if is_opcode else field.name
                values = ((name, tuple(choices)),) if choices else ()
                terms[field.about, is_opcode and kind] = Term(field.name, "TeraScale field", field.about, (), values)
    return iter(terms.values())


def _operands(word: str, families: list[str]) -> Iterator[Term]:
    found: dict[str, list[str]] = {}
    rows = {}
    for family in families:
        for row in rows_of(family, "sources"):
            names = row["names"].replace("[{}]", "").split(",")
            if any(name[0].isalpha() and name.lower() == word for name in names):
                rows[names[0]] = row
                found.setdefault(names[0], []).append(family)
    for name, row in rows.items():
        yield Term(name, "TeraScale ALU source", row["about"], (("Code", f"{row['code']} ({_names(found[name])})"),))
