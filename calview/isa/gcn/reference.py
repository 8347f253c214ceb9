"""What `calview explain` tells of a mnemonic."""

from functools import cache

from calview.isa.gcn.decoder import instruction_set
from calview.isa.gcn.dialects import Dialect, dialects, models
from calview.isa.gcn.forms import Opcode, Operation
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
                key = row.mnemonic, row.encoding, _syntax(dialect, row)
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


def _syntax(dialect: Dialect, row: Opcode) -> str:
    layout = instruction_set(dialect.model).layouts["VOPD" if row.encoding.startswith("VOPD") else row.encoding]
    operation = Operation(dialect, layout, row)
    operands = ", ".join(piece.label for piece in operation.operands)
    return " ".join([operands, *(f"[{piece.spec.argument}]" for piece in operation.modifiers)]).strip()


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
