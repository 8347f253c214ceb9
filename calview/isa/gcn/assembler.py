"""From the text of one instruction to its bytes."""

import re
from functools import cache, lru_cache
from itertools import product

from calview.core.codecs import HEX
from calview.core.errors import EditError, SourceError
from calview.core.text import quoted
from calview.isa.gcn.decoder import GcnInstruction, InstructionSet
from calview.isa.gcn.forms import Form
from calview.isa.gcn.mnemonics import completions, rows_named, signature
from calview.isa.gcn.syntax.expressions import evaluate
from calview.isa.gcn.syntax.immediates import branch_text
from calview.isa.gcn.tokens import DUAL, PLAIN, column_of, split_statement, without_banks, without_comments
from calview.isa.gcn.writer import FormWriter, Labels, RefusalError

__all__ = ["NOP", "NOP_BYTES", "Labels", "branch_text", "completions", "encode", "signature"]

NOP = "s_nop 0"
NOP_BYTES = (0xBF800000).to_bytes(4, "little")
_DWORDS = re.compile(r" *(?:\.long .*|(?:(?:0x)?[0-9a-f]{8}[ ,]*)+)", re.IGNORECASE)
_LONGEST_TEXT = 1000


def _no_labels(name: str) -> None:
    return None


def encode(isa: InstructionSet, text: str, like: GcnInstruction | None = None, labels: Labels = _no_labels) -> bytes:
    """The bytes that read as `text`. `.long` and bare dwords give the bytes themselves.

    `like` gives the bits that no text shows, and the encoding to keep if there is a choice. Without it, the choice is
    LLVM's. A mistake is a SourceError with its column in `text`.
    """
    if like is None and labels is _no_labels and len(text) <= _LONGEST_TEXT:
        return _encode_alone(isa, text)
    return _encode(isa, text, like, labels)


@lru_cache(maxsize=1 << 16)
def _encode_alone(isa: InstructionSet, text: str) -> bytes:
    return _encode_plain(isa, without_banks(text)) or _encode(isa, text, None, _no_labels)


def _encode(isa: InstructionSet, text: str, like: GcnInstruction | None, labels: Labels) -> bytes:
    if len(text) > _LONGEST_TEXT:
        raise SourceError("That is too long to be an instruction.", column=_LONGEST_TEXT + 1)
    typed, text = text, without_comments(text, isa.opcodes.by_mnemonic)
    if like and like.text in (typed.strip(), text.strip()):
        return like.data
    if _DWORDS.fullmatch(text):
        return _dwords(text)
    tokens = split_statement(text)
    found, refusals = [], []
    for writer in _writers_for(isa, text, tokens):
        try:
            written = writer.write(tokens, like, labels)
        except RefusalError as refusal:
            refusals.append((writer.form, refusal))
            continue
        if like is None:
            return written
        # One that fits, in the encoding that it has, or else the shortest.
        found.append(((len(written) > like.size, not _keeps_layout(like, writer.form), len(written)), written))
    if found:
        return min(found, key=lambda entry: entry[0])[1]
    likeliest = max(refusals, key=lambda entry: _helpfulness(entry[0], entry[1], len(tokens), like))[1]
    raise SourceError(likeliest.reason(), column=column_of(text, likeliest.index))


def _encode_plain(isa: InstructionSet, text: str) -> bytes | None:
    """Nearly every real line is spelt as LLVM prints it and fits the first form of its mnemonic, which is quick."""
    plain = PLAIN.fullmatch(text)
    if plain is None:
        return None
    mnemonic, operands, modifiers = plain.groups("")
    writer = _first_writer(isa, mnemonic)
    word = writer.write_plain(operands.split(", ") if operands else [], modifiers) if writer else None
    return None if writer is None or word is None else writer.bytes_if_allowed(word)


@lru_cache(maxsize=4096)
def _first_writer(isa: InstructionSet, mnemonic: str) -> FormWriter | None:
    rows = isa.opcodes.by_mnemonic.get(mnemonic)
    return _writers(isa, mnemonic, "")[0] if rows and not rows[0].is_half else None


def _keeps_layout(like: GcnInstruction | None, form: Form) -> bool:
    return bool(like and like.form and like.form.layout is form.layout)


def _helpfulness(form: Form, refusal: RefusalError, count: int, like: GcnInstruction | None) -> tuple[int, ...]:
    """The complaint of the form that came furthest. The longer of two allows more, unless a token is missing."""
    progress = refusal.index if refusal.stage == RefusalError.SHAPE else 0
    size = -form.layout.size if refusal.index == count else form.layout.size
    return refusal.stage, progress, not form.layout.marker, size, _keeps_layout(like, form)


def _dwords(text: str) -> bytes:
    directive = re.match(r" *\.long", text, re.IGNORECASE)
    items = re.compile(r"[^ ,]+").finditer(text, directive.end() if directive else 0)
    data = b""
    for item in items:
        value = evaluate(item[0]) if directive else int(item[0], 16)
        try:
            number = item[0] if value is None or not -(1 << 31) <= value < 1 << 32 else str(value & 0xFFFFFFFF)
            data += HEX.parse(number, 32).to_bytes(4, "little")
        except EditError as error:
            raise SourceError(str(error), column=item.start() + 1) from None
    if not data:
        raise SourceError(".long needs a number.", column=len(text.rstrip()) + 1)
    return data


def _writers_for(isa: InstructionSet, text: str, tokens: list[str]) -> list[FormWriter]:
    if not tokens[0]:
        raise SourceError(f"An instruction is needed. For one that does nothing, type {NOP}.", column=1)
    second = tokens.index(DUAL) + 1 if DUAL in tokens else 0
    if second == len(tokens):
        raise SourceError(f"A second v_dual_ operation must follow {quoted(DUAL)}.", column=column_of(text, second))
    try:
        return _writers(isa, tokens[0].lower(), tokens[second].lower() if second else "")
    except EditError as error:
        is_second = second and tokens[0].lower() in isa.opcodes.by_mnemonic
        raise SourceError(str(error), column=column_of(text, second if is_second else 0)) from None


@cache
def _writers(isa: InstructionSet, mnemonic: str, second: str) -> list[FormWriter]:
    """In the order in which LLVM tries them: the shortest first, and SDWA and DPP last."""
    rows = rows_named(isa, mnemonic)
    if second or rows[0].is_half:
        pairs = product(rows, rows_named(isa, second) if second else ())
        forms = [isa.form(isa.layouts[x.layout], (x, y)) for x, y in pairs if x.pairs_with(y)]
        if not forms:
            raise EditError(
                "A dual instruction is two v_dual_ operations joined by ::, and some can only be the second."
            )
    else:
        forms = [isa.form(isa.layouts[row.layout], (row,)) for row in rows]
    forms.sort(key=lambda form: (bool(form.layout.marker), form.layout.size))
    return [FormWriter(isa, form) for form in forms]
