"""From text to statements: comments, labels, directives, and the columns of a pasted listing."""

import re
from dataclasses import replace

from calview.core.codecs import UNSIGNED
from calview.core.errors import SourceError
from calview.core.text import quoted
from calview.isa.terascale.instructions import SLOT_SIZE
from calview.isa.terascale.syntax.mnemonics import mnemonics, statement_for, why_unknown
from calview.isa.terascale.syntax.modifiers import LABEL, read_modifiers
from calview.isa.terascale.syntax.operands import READERS
from calview.isa.terascale.syntax.scanner import Draft, Scanner
from calview.isa.terascale.syntax.statement import RawData, Source, Statement
from calview.isa.terascale.text import instruction_text
from calview.isa.vocabulary import CONSTANT

LAYOUTS = ("packed", "amd")
ADDRESS_BITS = 22
"""Of a clause's ADDR. No program is longer than that reaches."""
_LONGEST_LINE = 4000
_WIDTHS = {".long": 32, ".byte": 8}
_COMMENT = re.compile(r";|//")
_CONTINUATION = re.compile(r"\s*(FETCH_TYPE|FORMAT)\(")
_HEADING = re.compile(r"; \S.*  \((.*)\)\s*")
_LISTED = r"([0-9a-f]{6,16})\s+((?:[0-9a-f]{8}\b…?\s*)+)"
# What an editor or a web page makes of a pasted listing.
_PLAIN = str.maketrans({"−": "-", "\u00a0": " ", "\ufeff": " "})


def read_source(family: str, text: str) -> Source:
    reader = _Reader(Source(family))
    is_il = False
    for number, line in enumerate(_lines_of(text), 1):
        # The listing of a CAL image has its IL too.
        if heading := _HEADING.fullmatch(line[:_LONGEST_LINE]):
            is_il = heading[1] == "IL"
        code = _COMMENT.split(line, maxsplit=1)[0].translate(_PLAIN).rstrip()
        if len(code) > _LONGEST_LINE:
            raise SourceError(f"A line may have {_LONGEST_LINE:,} characters at most.", number)
        if code and not is_il:
            reader.read(Scanner(code, number))
    return reader.source


def _lines_of(text: str) -> list[str]:
    """AMD's listings put the modifiers of a fetch on a second line. An empty one stays, to keep the count."""
    lines = re.split(r"\r\n?|\n", text)
    for index in range(1, len(lines)):
        if _CONTINUATION.match(lines[index]):
            lines[index - 1 : index + 1] = f"{_COMMENT.split(lines[index - 1])[0]} {lines[index].strip()}", ""
    return lines


def read_instruction(family: str, scanner: Scanner) -> Statement:
    start = scanner.take(r"(\d{1,9})(?!\w)|\*")
    slot = scanner.take(r"([xyzwt])\s*:")
    word = scanner.expect(r"\w+", "an instruction")[0]
    column = scanner.start + 1
    if word.upper() == "NOP" and (slot or re.match(r"\s*(_|[RT]\d)", scanner.text[scanner.position :], re.IGNORECASE)):
        word = "ALU_NOP"
    statement = statement_for(family, word)
    if statement is None:
        raise scanner.error(why_unknown(family, word))
    statement.line, statement.column = scanner.line, column
    statement.number = int(start[1]) if start and start[1] else None
    statement.starts_bundle, statement.slot = start is not None, slot[1].lower() if slot else ""
    if slot and statement.place != "alu":
        raise statement.error(f"{statement.name} is not an ALU instruction, so it has no slot.")
    draft = Draft(scanner, statement)
    if statement.place == "cf":
        scanner.take(":")
        draft.put("BARRIER", 1)
    READERS[statement.kind](draft)
    read_modifiers(draft)
    if statement.kind == "VTX":
        # With no format of its own, a fetch takes that of its buffer.
        statement.codes.setdefault("USE_CONST_FIELDS", int(not statement.codes.get("DATA_FORMAT")))
    return statement


def statement_from(family: str, text: str) -> Statement:
    """One that stands on no line of the user's."""
    return read_instruction(family, Scanner(text, 0))


def end_after(family: str, last: Statement | None) -> Statement | None:
    """Sets END_OF_PROGRAM in `last`. Where that cannot end a program, it gives the instruction that must follow."""
    if last and last.role != "jump" and "END_OF_PROGRAM" in last.encoded().codes:
        last.codes["END_OF_PROGRAM"] = 1
        return None
    return statement_from(family, "CF_END" if family == "cayman" else "NOP END_OF_PROGRAM")


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._labels: set[str] = set()
        self._raw_size = 0
        self._last_head: Statement | None = None

    def read(self, scanner: Scanner) -> None:
        listed = scanner.take(_LISTED)
        self._read_label(scanner)
        if scanner.is_done:
            return
        if directive := scanner.take(r"\.\w+"):
            self._read_directive(scanner, directive[0].lower())
        elif scanner.take(r"END_OF_PROGRAM$"):
            # A label before it needs an instruction to stand at.
            if closing := end_after(self.source.family, None if self.source.end_labels else self._last_head):
                closing.line, closing.column = scanner.line, scanner.start + 1
                self._add(closing)
        else:
            statement = read_instruction(self.source.family, scanner)
            if (listed and "…" in listed[2] and statement.place == "fetch") or (listed and statement.place != "fetch"):
                _keep_hidden_bits(statement, listed[2])
            self._add(statement)

    def _add(self, statement: Statement) -> None:
        statement.labels, self.source.end_labels = self.source.end_labels, []
        self.source.statements.append(statement)
        if statement.place == "cf":
            self._last_head = statement

    def _read_label(self, scanner: Scanner) -> None:
        before = scanner.position
        label = scanner.take(rf"({LABEL}):")
        if label is None:
            return
        is_slot = label[1].lower() in ("x", "y", "z", "w", "t") and not scanner.is_done
        # `end:` and `jump:` are labels. `ALU:` and `EXP_DONE:` are how those instructions are written.
        mnemonic = mnemonics(self.source.family).get(label[1].upper())
        if not (mnemonic or scanner.is_done) and label[1].upper().startswith("MEM_"):
            # A memory instruction of another family, say, which would be refused for its first operand.
            raise scanner.error(why_unknown(self.source.family, label[1]))
        if is_slot or (mnemonic and (mnemonic.opcode.role in ("alu", "fetch") or not scanner.is_done)):
            scanner.position = before
        elif label[1] in self._labels:
            raise scanner.error(f"The label {quoted(label[1])} is defined twice.")
        else:
            self._labels.add(label[1])
            self.source.end_labels.append(label[1])

    def _read_directive(self, scanner: Scanner, name: str) -> None:
        if name == ".layout":
            self.source.layout = scanner.expect(rf"({'|'.join(LAYOUTS)})\b", " or ".join(LAYOUTS))[0].lower()
        elif name == ".org":
            address = scanner.parse(UNSIGNED, scanner.expect(r"\w+", "an address in slots")[0], ADDRESS_BITS)
            self.source.raw.append(RawData(bytearray(), address))
        elif name == ".zero":
            size = scanner.parse(UNSIGNED, scanner.expect(r"\w+", "a number of bytes")[0], ADDRESS_BITS)
            self._add_raw(scanner, bytes(size))
        elif name in _WIDTHS:
            while True:
                word = scanner.parse(CONSTANT, scanner.expect(r"[-+\w.]+", "a number")[0], 32)
                if word >> _WIDTHS[name]:
                    raise scanner.error("A byte goes from 0 to 255.")
                self._add_raw(scanner, word.to_bytes(_WIDTHS[name] // 8, "little"))
                if not scanner.take(","):
                    break
        else:
            raise scanner.error(f"{quoted(name)} is not a directive here; try .layout, .long, .byte, .zero or .org.")
        scanner.expect("$", "the end of the line")

    def _add_raw(self, scanner: Scanner, data: bytes) -> None:
        self._raw_size += len(data)
        if self._raw_size > SLOT_SIZE << ADDRESS_BITS:
            raise scanner.error("This is more than the 32 MiB that a program can address.")
        if not self.source.raw:
            self.source.raw.append(RawData(bytearray(), None))
        self.source.raw[-1].data += data


def _keep_hidden_bits(statement: Statement, words: str) -> None:
    """A listing leaves out bits that have no effect. If the line is as it was printed, its words still have them."""
    written = statement.encoded()
    data = b"".join(bytes.fromhex(word)[::-1] for word in re.findall(r"\w{8}", words))
    listed = replace(written, word=int.from_bytes(data[: written.size], "little"))
    is_same = listed.code == written.code and instruction_text(listed) == instruction_text(written)
    if statement.place == "alu" and statement.slot not in ("", "t"):
        is_same = is_same and "xyzw"[listed.codes["DST_CHAN"]] == statement.slot
    if is_same and not statement.constants:
        hidden = {name: code for name, code in listed.codes.items() if code != written.codes.get(name)}
        statement.codes |= {name: code for name, code in hidden.items() if name != "LAST"}
        statement.reserved = listed.reserved_bits or statement.reserved
