"""From the text of one instruction to its bytes."""

import re
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

from calview.core.codecs import HEX
from calview.core.errors import EditError
from calview.core.text import counted, did_you_mean, quoted
from calview.isa.gcn.decoder import GcnInstruction, InstructionSet
from calview.isa.gcn.forms import Form, Opcode, Operation
from calview.isa.gcn.layouts import LITERAL
from calview.isa.gcn.syntax.base import Syntax, canonical
from calview.isa.gcn.syntax.constants import INLINE_CONSTANTS
from calview.isa.gcn.syntax.modifiers import BitList
from calview.isa.gcn.syntax.operands import RegisterOperand

NOP = "s_nop 0"
_NOP_BYTES = (0xBF800000).to_bytes(4, "little")
_TOKEN = re.compile(r"(?:[^\s,\[(]|\[(?:[^\[\]]|\[[^\[\]]*\])*\]|\((?:[^()]|\([^()]*\))*\)|[\[(])+")
_LONGEST_TEXT = 1000

Labels = Callable[[str], int | None]
"""Gives the distance in bytes from the instruction to a label, if there is one of that name."""


class _Statement(NamedTuple):
    mnemonic: str
    tokens: list[str]


class _MisfitError(EditError):
    """The text has not even the shape of this form, so another form's complaint is likelier to help."""


def encode(
    isa: InstructionSet, text: str, like: GcnInstruction | None = None, labels: Labels = lambda name: None
) -> bytes:
    """The bytes that read as `text`. `.long` and bare dwords give the bytes themselves.

    `like` gives the bits that no text shows, and the encoding to keep if there is a choice.
    """
    if len(text) > _LONGEST_TEXT:
        raise EditError("That is too long to be an instruction.")
    text = _sole_statement(isa, text)
    if not text:
        raise EditError(f"An instruction is needed. To remove this one, type {NOP}.")
    if like and text == like.text:
        return like.data
    if re.fullmatch(r"\.long\s.*|(?:(?:0x)?[0-9a-fA-F]{8}[\s,]*)+", text):
        return _dwords(text)
    old = like or GcnInstruction(isa, None, 0, 0)
    return min(_encodings(old, text, labels), key=lambda new: _preference(old, new)).data


def retype(old: GcnInstruction, text: str, labels: Labels = lambda name: None) -> bytes:
    """As many bytes as `old` has, which read as `text`."""
    data = encode(old.isa, text, old, labels)
    return fitted(old, data, _sole_statement(old.isa, text), old.isa.decode(data) if data else None)


def _sole_statement(isa: InstructionSet, text: str) -> str:
    """Without comments. A semicolon starts one, which people who mean it to join two instructions do not expect."""
    statements: list[str] = []
    for line in text.splitlines():
        statement, *comments = line.partition("//")[0].split(";")
        statements += filter(None, [statement.strip()])
        for comment in comments:
            if (mnemonic := _statement(comment).mnemonic) in isa.opcodes.by_mnemonic:
                raise EditError(
                    f"A semicolon starts a comment, so {mnemonic} would be lost. Give one instruction, and start a "
                    "comment like that with //."
                )
    if len(statements) > 1 and not all(re.fullmatch(r"[\s,0-9a-fA-Fx]+", one) for one in statements):
        raise EditError(f"Give one instruction: this is {len(statements)} lines.")
    return " ".join(statements)


def _dwords(text: str) -> bytes:
    items = text.removeprefix(".long").replace(",", " ").split()
    numbers = items if text.startswith(".long") else [f"0x{item.removeprefix('0x')}" for item in items]
    return b"".join(HEX.parse(number, 32).to_bytes(4, "little") for number in numbers)


def _preference(old: GcnInstruction, new: GcnInstruction) -> tuple[bool, bool, int]:
    """One that fits, in the encoding that it has, or else the shortest."""
    keeps_layout = bool(old.form and new.form and old.form.layout is new.form.layout)
    return new.size > old.size, not keeps_layout, new.size


def fitted(old: GcnInstruction, data: bytes, text: str, new: GcnInstruction | None = None) -> bytes:
    """`data`, padded with s_nop to the length of `old`. All later code would move if that length changed."""
    if len(data) > old.size:
        has_new_literal = new and _has_literal(new) and not _has_literal(old)
        reason = "needs a literal dword" if has_new_literal else "needs a longer encoding"
        hint = f" {INLINE_CONSTANTS}" if has_new_literal else ""
        raise EditError(
            f"{text} {reason}, which would make the instruction {len(data)} bytes instead of {old.size}"
            f" and move all later code.{hint}"
        )
    return data + _NOP_BYTES * ((old.size - len(data)) // 4)


def _has_literal(instruction: GcnInstruction) -> bool:
    return bool(instruction.form and instruction.size > instruction.form.layout.size)


def _encodings(old: GcnInstruction, text: str, labels: Labels) -> list[GcnInstruction]:
    """Every way to encode the text. If there is none, raises the most helpful complaint."""
    statements = [_statement(part) for part in text.split("::")]
    found, errors = [], []
    for form in _forms(old.isa, statements):
        try:
            found.append(_encode(old, form, statements, labels))
        except EditError as error:
            is_other_layout = not old.form or old.form.layout is not form.layout
            errors.append(((isinstance(error, _MisfitError), is_other_layout, bool(form.layout.marker)), error))
    if not found:
        raise EditError(str(min(errors, key=lambda entry: entry[0])[1]))
    return found


def _statement(text: str) -> _Statement:
    mnemonic, *tokens = _TOKEN.findall(re.sub(r"\s*:\s*", ":", text)) or [""]
    return _Statement(mnemonic.lower(), tokens)


def rows_named(isa: InstructionSet, mnemonic: str) -> list[Opcode]:
    known = isa.opcodes.by_mnemonic
    if mnemonic not in known:
        hint = did_you_mean(mnemonic, {row.name for rows in known.values() for row in rows})
        raise EditError(f"{quoted(mnemonic)} is not an instruction of this processor.{hint}")
    return known[mnemonic]


def _forms(isa: InstructionSet, statements: list[_Statement]) -> Iterator[Form]:
    choices = [rows_named(isa, statement.mnemonic) for statement in statements]
    if len(choices) == 1 and not choices[0][0].encoding.startswith("VOPD"):
        return (isa.form(isa.layouts[row.encoding], (row,)) for row in choices[0])
    pairs = [rows for rows in product(*choices[:3]) if [row.encoding for row in rows] == ["VOPDX", "VOPDY"]]
    if not pairs:
        raise EditError("A dual instruction is two v_dual_ operations joined by ::, and some can only be the second.")
    return (isa.form(isa.layouts["VOPD"], rows) for rows in pairs)


def _starting_word(old: GcnInstruction, form: Form) -> int:
    """The old bits, as far as they mean the same in `form`, with its opcode."""
    if form is old.form:
        return old.word
    layout = form.layout
    word, hidden = layout.blank, 0
    if old.form and old.form.layout is layout:
        # An operand that the new opcode lacks goes. What the old text hid stays.
        hidden = ~old.form.shown
        word |= old.word & ~layout.selector & (hidden | form.shown)
    for field, operation in zip(layout.opcode_fields, form.operations, strict=True):
        word = field.insert(word, operation.row.opcode)
        for name, _, code in (need.partition("=") for need in operation.row.needs.split()):
            word |= layout.fields[name].insert(0, int(code)) & ~hidden
    return word


def _encode(old: GcnInstruction, form: Form, statements: list[_Statement], labels: Labels) -> GcnInstruction:
    word, typed = _starting_word(old, form), []
    for operation, statement in zip(form.operations, statements, strict=True):
        modifiers, rest = _sort_tokens(operation, statement.tokens)
        # Backwards, because sizes and names depend on what stands further right: `tfe`, `scope`, a scalar address.
        for piece in reversed(operation.modifiers):
            word = _apply(piece, modifiers.get(piece, ""), word)
        operands = _pair_operands(operation, rest, word)
        if form.branch and (distance := labels(operands[form.branch])) is not None:
            operands[form.branch] = branch_text(distance)
        for piece, text in reversed(operands.items()):
            word = _apply(piece, text, word)
        # An operand can bring a modifier to light: a register in place of a number shows the old `offset`.
        for piece in operation.modifiers:
            word = word if isinstance(piece, BitList) else _apply(piece, modifiers.get(piece, ""), word)
        typed += [*operands.items(), *modifiers.items()]
    _check_consistent(form, typed, word)
    new = old.isa.decode_word(word)
    if new.form is not form:
        raise EditError(f"Those operands would turn it into another instruction: {new.text}.")
    return new


def branch_text(distance: int) -> str:
    dwords = distance // 4 - 1
    if distance % 4 or not -0x8000 <= dwords < 0x8000:
        raise EditError("That label is out of a branch's reach.")
    return str(dwords)


def _apply(piece: Syntax, text: str, word: int) -> int:
    return word if canonical(piece.show(word)) == canonical(text) else piece.parse(text, word)


def _sort_tokens(operation: Operation, tokens: list[str]) -> tuple[dict[Syntax, str], list[str]]:
    """The text of each modifier that was given, and the other tokens."""
    owners = {keyword: piece for piece in operation.modifiers for keyword in piece.keywords}
    modifiers, rest = {}, []
    for token in tokens:
        keyword = token.partition(":")[0].lower()
        if keyword in owners:
            if owners[keyword] in modifiers:
                raise EditError(f"{keyword} is given twice.")
            modifiers[owners[keyword]] = token
        elif re.match(r"\w+:", token) and keyword != "raw":
            raise _MisfitError(f"{operation.row.mnemonic} has no modifier {keyword}.{did_you_mean(keyword, owners)}")
        else:
            rest.append(token)
    return modifiers, rest


def _pair_operands(operation: Operation, tokens: list[str], word: int) -> dict[Syntax, str]:
    pieces = [piece for piece in operation.operands if not isinstance(piece, RegisterOperand) or piece.is_present(word)]
    if pieces and pieces[-1].takes_the_rest and len(tokens) > len(pieces):
        tokens = [*tokens[: len(pieces) - 1], " ".join(tokens[len(pieces) - 1 :])]
    if not tokens and [piece.spec.kind for piece in pieces] == ["optional"]:
        tokens = ["0"]
    if len(tokens) != len(pieces):
        names = f" ({', '.join(piece.label for piece in pieces)})" if pieces else ""
        extra = f"; {quoted(tokens[-1])} is none of its modifiers" if len(tokens) > len(pieces) else ""
        raise _MisfitError(f"{operation.row.mnemonic} takes {counted(len(pieces), 'operand')}{names}{extra}.")
    return dict(zip(pieces, tokens, strict=True))


def _check_consistent(form: Form, typed: list[tuple[Syntax, str]], word: int) -> None:
    """Some pieces share bits, so that writing one can undo another."""
    for piece, text in typed:
        if changed := _apply(piece, text, word) ^ word:
            if LITERAL in form.layout.fields and changed & form.layout.fields[LITERAL].mask:
                raise EditError("An instruction has one literal dword, so it cannot hold two different literals.")
            shared = next(name for name, field in form.layout.fields.items() if field.mask & changed)
            raise EditError(f"{quoted(text)} contradicts another operand: both depend on {shared}.")
