"""What `calview explain` tells of a mnemonic."""

from functools import cache

from calview.isa.gcn.decoder import instruction_set
from calview.isa.gcn.dialects import Dialect, dialects, models
from calview.isa.gcn.mnemonics import syntax_of
from calview.isa.vocabulary import Term


def _chosen(processor: str | None) -> list[Dialect]:
    if processor is None:
        return models()
    return [dialects()[processor]] if processor in dialects() else []


def look_up(word: str, processor: str | None = None) -> list[Term]:
    """The instruction of that name, on one processor or on all: a term for each encoding and syntax."""
    found: dict[tuple[str, str, str], dict[int, list[str]]] = {}
    for dialect in _chosen(processor):
        for row in instruction_set(dialect.model).opcodes.by_mnemonic.get(word.strip().lower(), ()):
            if "+" not in row.encoding or word.lower().endswith(("_dpp", "_sdwa")):
                key = row.mnemonic, row.encoding, syntax_of(instruction_set(dialect.model), row)
                found.setdefault(key, {}).setdefault(row.opcode, []).append(processor or dialect.model)
    return [
        Term(
            mnemonic,
            f"{encoding} instruction",
            f"{mnemonic} {syntax}".strip(),
            tuple((f"Opcode {opcode}", _processors(names, processor)) for opcode, names in opcodes.items()),
        )
        for (mnemonic, encoding, syntax), opcodes in found.items()
    ]


def _processors(names: list[str], processor: str | None) -> str:
    """A generation's name where all of its models have the instruction."""
    by_model = {dialect.model: dialect for dialect in models()}
    lacking = {dialect.generation for dialect in models() if dialect.model not in names}
    shown = (
        name if processor or by_model[name].generation in lacking else f"gfx{by_model[name].generation}"
        for name in names
    )
    return ", ".join(dict.fromkeys(shown))


@cache
def known_words(processor: str | None = None) -> frozenset[str]:
    tables = (instruction_set(dialect.model).opcodes.by_mnemonic for dialect in _chosen(processor))
    return frozenset(rows[0].name for table in tables for rows in table.values())
