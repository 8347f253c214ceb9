"""Writing the tokens of an instruction into the bits of one form.

Real code has few different operands, however many different lines it has. So what a token does to the bits of its
piece is worked out once, and an instruction costs one look-up for each token.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from calview.core.errors import EditError
from calview.core.text import counted, did_you_mean, quoted
from calview.isa.gcn.decoder import GcnInstruction, InstructionSet
from calview.isa.gcn.forms import Form, Operation
from calview.isa.gcn.layouts import BANK_SHIFT
from calview.isa.gcn.rules import rules_of
from calview.isa.gcn.syntax.base import MOST_REMEMBERED, Syntax
from calview.isa.gcn.syntax.expressions import folded
from calview.isa.gcn.syntax.immediates import branch_text
from calview.isa.gcn.syntax.modifiers import BitList, Flag
from calview.isa.gcn.syntax.operands import Vcc
from calview.isa.gcn.tokens import DUAL, split_statement

Labels = Callable[[str], int | None]
"""Gives the distance in bytes from the instruction to a label, if there is one of that name."""

_KEYWORD = re.compile(r"[a-z_]\w*(?=\s*:)", re.IGNORECASE)
_HALF = re.compile(r"\d\.[lh]", re.IGNORECASE)


class RefusalError(Exception):
    """The tokens do not fit a form. Another form may take them, so the reason is only spelt out on demand."""

    MODIFIER, SHAPE, TOKEN, RULE = range(4)

    def __init__(self, stage: int, index: int, reason: Callable[[], str]) -> None:
        self.stage = stage
        """How far the form got: to a modifier that it needs, the count of operands, one token, or a rule."""
        self.index = index
        """Of the token at fault."""
        self.reason = reason


class _Changes(dict[tuple[str, int], int]):
    """For a token and the bits of its piece, the bits to invert so that the piece reads as the token."""

    def __init__(self, piece: Syntax) -> None:
        self.piece, self.mask = piece, piece.mask
        self._refused: dict[tuple[str, int], str] = {}

    def __missing__(self, key: tuple[str, int]) -> int:
        if key in self._refused:
            raise EditError(self._refused[key])
        if len(self) + len(self._refused) >= MOST_REMEMBERED:
            self.clear()
            self._refused.clear()
        text, bits = key
        try:
            change = self[key] = self.piece.write(folded(text), bits) ^ bits
        except EditError as error:
            self._refused[key] = str(error)
            raise
        return change


_changes_of = cache(_Changes)
_Step = tuple[_Changes, str, int]
"""A piece, its text, and the index of its token."""


class _Start(NamedTuple):
    """A form's word with some modifiers, and what is left to write."""

    word: int
    steps: list[tuple[_Changes, int, int, int]]
    """For each operand from the last: its changes, its mask, the bits that are settled by then, and its position."""


def _apply(steps: list[_Step], word: int) -> int:
    for changes, text, index in steps:
        try:
            word ^= changes[text, word & changes.mask]
        except EditError as error:
            raise RefusalError(RefusalError.TOKEN if text else RefusalError.MODIFIER, index, error.__str__) from None
    return word


class _OperationWriter:
    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self.operands = [_changes_of(piece) for piece in operation.operands]
        self.modifiers = [_changes_of(piece) for piece in operation.modifiers]
        self.owners = {keyword: changes for changes in self.modifiers for keyword in changes.piece.keywords}
        self.owners |= {f"no{word}": changes for word, changes in self.owners.items() if type(changes.piece) is Flag}
        self._without_vcc = [one for one in self.operands if not isinstance(one.piece, Vcc)]
        self._is_fixed = not any(piece.presence for piece in operation.operands)

    def sort(self, tokens: list[str], start: int, end: int) -> tuple[dict[Syntax, _Step], list[int]]:
        """The modifiers that were given, and the indexes of the other tokens."""
        given, rest = dict[Syntax, _Step](), list[int]()
        for index in range(start + 1, end):
            token = tokens[index]
            keyword = token.partition(":")[0].rstrip().lower()
            # An image instruction starts with a register, and a16 is also the name of one.
            if (owner := self.owners.get(keyword)) is None or (keyword == "a16" and not rest):
                rest.append(index)
            elif owner.piece not in given:
                given[owner.piece] = owner, token, index
            elif owner.piece.takes_several:
                given[owner.piece] = owner, f"{given[owner.piece][1]} {token}", index
            else:
                raise RefusalError(RefusalError.TOKEN, index, f"{keyword} is given twice.".__str__)
        return given, rest

    def present(self, word: int) -> list[_Changes]:
        return self.operands if self._is_fixed else [one for one in self.operands if one.piece.is_present(word)]

    def pair(self, tokens: list[str], rest: list[int], word: int, end: int) -> list[_Step]:
        pieces = self.present(word)
        texts = [tokens[index] for index in rest]
        if len(texts) != len(pieces):
            if len(texts) > len(pieces) > 0 and pieces[-1].piece.takes_the_rest:
                texts[len(pieces) - 1 :] = [" ".join(texts[len(pieces) - 1 :])]
            elif len(texts) == len(pieces) - 1 and pieces[-1].piece.if_omitted:
                texts, rest = [*texts, pieces[-1].piece.if_omitted], [*rest, end]
            elif len(texts) == len(self._without_vcc) < len(pieces) and "vcc" not in "".join(texts[:2]).lower():
                # As in LLVM, the VCC that a short encoding implies may be left out.
                pieces = self._without_vcc
        if len(texts) != len(pieces):
            raise self._misfit(tokens, rest, pieces, end)
        return list(zip(pieces, texts, rest, strict=False))

    def _misfit(self, tokens: list[str], rest: list[int], pieces: list[_Changes], end: int) -> RefusalError:
        index = rest[len(pieces)] if len(rest) > len(pieces) else end

        def reason() -> str:
            mnemonic = self.operation.row.mnemonic
            names = f" ({', '.join(one.piece.label for one in pieces)})" if pieces else ""
            if index == end:
                return f"{mnemonic} takes {counted(len(pieces), 'operand')}{names}."
            keyword = _KEYWORD.match(tokens[index])
            word = keyword[0].lower() if keyword else tokens[index]
            known = [one.piece.keywords[0] for one in self.modifiers]
            hint = did_you_mean(word, self.owners) or (f" It has {', '.join(known)}." if known else "")
            if keyword:
                return f"{mnemonic} has no modifier {word}.{hint}"
            extra = f"{quoted(word)} is none of its modifiers"
            return f"{mnemonic} takes {counted(len(pieces), 'operand')}{names}; {extra}.{hint}"

        return RefusalError(RefusalError.SHAPE, index, reason)


class FormWriter:
    def __init__(self, isa: InstructionSet, form: Form) -> None:
        self._isa, self.form = isa, form
        self._operations = [_OperationWriter(operation) for operation in form.operations]
        self._rules = rules_of(isa, form)
        self._blank = self._with_opcode(form.layout.blank, 0)
        self._starts: dict[str, _Start | None] = {}

    def write_plain(self, operands: list[str], modifiers: str) -> int | None:
        """The quick way to the word of a single operation, for operands that each set bits of their own.

        It gives nothing where there is more to it, or a mistake. `write` then sorts that out.
        """
        if modifiers not in self._starts:
            self._starts[modifiers] = self._start(modifiers)
        start = self._starts[modifiers]
        if start is None or len(operands) != len(start.steps):
            return None
        word = start.word
        try:
            for changes, mask, settled, index in start.steps:
                change = changes[operands[index], word & mask]
                if change & settled:
                    return None
                word ^= change
        except EditError:
            return None
        return word

    def _start(self, modifiers: str) -> _Start | None:
        if len(self._starts) >= MOST_REMEMBERED:
            self._starts.clear()
        operation, tokens = self._operations[0], split_statement(f"mnemonic {modifiers}")
        try:
            given, rest = operation.sort(tokens, 0, len(tokens))
            word = _apply([given.get(one.piece) or (one, "", 0) for one in operation.modifiers[::-1]], self._blank)
        except RefusalError:
            return None
        settled, steps = 0, []
        for piece in given:
            settled |= piece.mask
        for index, changes in reversed(list(enumerate(operation.present(word)))):
            steps.append((changes, changes.mask, settled, index))
            settled |= changes.mask
        return None if rest else _Start(word, steps)

    def bytes_if_allowed(self, word: int) -> bytes | None:
        for rule in self._rules:
            if rule(word):
                return None
        return word.to_bytes(self.form.size(word), "little")

    def _with_opcode(self, word: int, hidden: int) -> int:
        layout = self.form.layout
        for field, operation in zip(layout.opcode_fields, self.form.operations, strict=True):
            word = field.insert(word, operation.row.opcode)
            for name, _, code in (need.partition("=") for need in operation.row.needs.split()):
                word |= layout.fields[name].insert(0, int(code)) & ~hidden
        return word

    def _starting_word(self, old: GcnInstruction | None) -> int:
        """The old bits, as far as they mean the same in this form, with its opcode."""
        form, layout = self.form, self.form.layout
        if old is None or old.form is None or old.form.layout is not layout:
            return self._blank
        if old.form is form:
            return old.word
        # An operand that the new opcode lacks goes. What the old text hid stays.
        hidden = ~old.form.shown
        return self._with_opcode(layout.blank | old.word & ~layout.selector & (hidden | form.shown), hidden)

    def write(self, tokens: list[str], old: GcnInstruction | None, labels: Labels) -> bytes:
        word, start, typed = self._starting_word(old) | (old.banks << BANK_SHIFT if old else 0), 0, list[_Step]()
        for operation in self._operations:
            end = len(tokens) if operation is self._operations[-1] else tokens.index(DUAL)
            given, rest = operation.sort(tokens, start, end)
            modifiers = [given.get(changes.piece) or (changes, "", end) for changes in operation.modifiers]
            # Backwards, because sizes and names depend on what stands further right: `tfe`, `scope`, an address.
            word = _apply(modifiers[::-1], word)
            operands = [self._resolved(step, labels) for step in operation.pair(tokens, rest, word, end)]
            word = _apply(operands[::-1], word)
            # An operand can bring a modifier to light: a register in place of a number shows the old `offset`.
            word = _apply([step for step in modifiers if step[1] or not isinstance(step[0].piece, BitList)], word)
            typed += [*operands, *given.values()]
            start = end + 1
        self._check_consistent(typed, word)
        return self._checked(word, old, typed)

    def _resolved(self, step: _Step, labels: Labels) -> _Step:
        changes, text, index = step
        distance = labels(text) if changes.piece is self.form.branch else None
        try:
            return step if distance is None else (changes, branch_text(distance), index)
        except EditError as error:
            raise RefusalError(RefusalError.TOKEN, index, error.__str__) from None

    def _check_consistent(self, typed: list[_Step], word: int) -> None:
        """Some pieces share bits, so that writing one can undo another."""
        listed = sum(changes.mask for changes, _, _ in typed if isinstance(changes.piece, BitList))
        for step in typed:
            _, text, index = step
            undone = _apply([step], word) ^ word
            # Without .l or .h, a register leaves its half to op_sel.
            if undone if _HALF.search(text) else undone & ~listed:
                raise RefusalError(RefusalError.TOKEN, index, self._contradiction(text, undone).__str__)

    def _contradiction(self, text: str, undone: int) -> str:
        if undone >> 8 * self.form.layout.size:
            return "An instruction has one literal, so it cannot hold two different literals."
        shared = next(name for name, field in self.form.layout.fields.items() if field.mask & undone)
        return f"{quoted(text)} contradicts another operand: both depend on {shared}."

    def _checked(self, word: int, old: GcnInstruction | None, typed: list[_Step]) -> bytes:
        size = self.form.size(word)
        word &= (1 << 8 * size) - 1
        if self._isa.form_of(word) is not self.form:
            reason = f"Those operands would turn it into another instruction: {self._isa.decode_word(word).text}."
            raise RefusalError(RefusalError.TOKEN, 0, reason.__str__)
        # What is in a file already stays, whatever rule it breaks.
        if old is None or (old.word, old.size) != (word, size):
            for rule in self._rules:
                if breach := rule(word):
                    index = next((index for changes, _, index in typed if changes.piece is breach.piece), 0)
                    raise RefusalError(RefusalError.RULE, index, breach.reason.__str__)
        return word.to_bytes(size, "little")
