"""Working out what a typed value would do, without doing it."""

from collections.abc import Sequence

from calview.core.codecs import Choice, parse_integer
from calview.core.content import Splice
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.history import Action
from calview.core.node import Node, Source, Write, splices_of
from calview.core.numbers import Number
from calview.core.packed import Packed
from calview.core.selectors import resolve
from calview.core.text import counted
from calview.core.walking import source_root
from calview.formats.model.listing import InstructionNode
from calview.reports.pasted import decimal_warning
from calview.tui.drawing.text_layout import Piece

_MOST_BYTES_SHOWN, _MOST_COMPLETIONS = 8, 100


class Preview:
    """What the text in the edit prompt would do."""

    def __init__(self, node: Node, error: str = "", *, typed: str = "", splices: Sequence[Splice] = ()) -> None:
        self.node = node
        self.error = error
        self.typed = typed
        self.splices = splices
        """Those that keep their size. Others are told of in `notes`."""
        self.growth = 0
        """Of code."""
        self.word: int | None = None
        """The new value of the register, or other word, that the node is part of."""
        self.holder_text = ""
        """That word as text, where only decoding it can tell."""
        self.notes: Sequence[str] = ()
        self.choices: Sequence[Choice] = ()
        self.chosen: int | None = None

    def bytes_in(self, source: Source, start: int, end: int) -> dict[int, int]:
        """The bytes of one range that would change."""
        changed: dict[int, int] = {}
        for splice in self.splices if source is self.node.source else ():
            for at in range(max(splice.offset, start), min(splice.offset + splice.size, end)):
                old = changed.get(at, source.content.read(at, 1)[0])
                mask = splice.mask[at - splice.offset] if splice.mask else 0xFF
                if (new := old & ~mask | splice.data[at - splice.offset] & mask) != old:
                    changed[at] = new
        return changed

    def code_of(self, node: Node) -> int | None:
        """The new bits of the edited node, of its register, or of another field of that."""
        edited = self.node
        if self.word is None or not (isinstance(node, Number) and isinstance(edited, Number)):
            return None
        same_word = node.source is edited.source and node.word_offset == edited.word_offset
        # In an instruction, one field can change what the others are, so only the edited one is sure.
        is_sure = node.name == edited.name or not isinstance(edited.holder, InstructionNode)
        return node.layout.extract(self.word) if same_word and is_sure else None


def preview_of(node: Node, text: str, *, all_choices: bool, action: Action = "set") -> Preview:
    preview, is_code = Preview(node, typed=text), isinstance(node, InstructionNode)
    preview.choices = (
        _completions(node.choices, text) if is_code else _matching(node.choices, "" if all_choices else text)
    )
    try:
        writes = node.draft(text, action)
    except CalviewError as error:
        # Part of a name is no mistake while the list below still offers something for it.
        preview.error = "" if preview.choices and text.strip() and parse_integer(text) is None else str(error)
        preview.chosen = 0 if not (preview.error or is_code) else None
        return preview
    # The first is shown beside the prompt, so it should be the node's own.
    in_place = (splice for splice in splices_of(writes) if not splice.growth)
    preview.splices = sorted(in_place, key=lambda splice: is_code and splice.offset < node.offset)
    preview.notes = [*filter(None, [decimal_warning(text, node)]), *_notes(node, writes)]
    if is_code and (growth := sum(write.growth for write in writes)):
        # A longer instruction is shown over the bytes that it will push away.
        own = [splice for splice in splices_of(writes) if node.offset <= splice.offset <= node.end][:1]
        preview.splices = [_overlaid(node, splice) for splice in own if splice.size <= node.size]
        preview.growth = growth
    if isinstance(node, Number) and action == "set":
        preview.word = _new_word(node, text, preview)
        code = None if is_code else preview.code_of(node)
        preview.chosen = next((index for index, choice in enumerate(preview.choices) if choice.code == code), None)
    return preview


def _overlaid(node: Node, splice: Splice) -> Splice:
    data = splice.data[: node.source.content.size - splice.offset]
    return Splice(splice.offset, len(data), data)


def _completions(mnemonics: Sequence[Choice], text: str) -> Sequence[Choice]:
    """While the first word is typed."""
    start = text.lstrip().lower()
    return (
        [one for one in mnemonics if one.name.lower().startswith(start)][:_MOST_COMPLETIONS]
        if start and " " not in start
        else ()
    )


def _matching(choices: Sequence[Choice], text: str) -> Sequence[Choice]:
    word = text.strip().lower()
    if not word or parse_integer(word) is not None:
        return choices
    found = (choice for choice in choices if word in choice.name.lower())
    return sorted(found, key=lambda choice: not choice.name.lower().startswith(word))


def _new_word(node: Number, text: str, preview: Preview) -> int:
    if not isinstance(node.holder, InstructionNode):
        return node.layout.insert(node.word, node.codec.parse(text, node.width))
    return int.from_bytes(_new_bytes(preview, node.word_offset, node.word_size), node.byte_order)


def _new_bytes(preview: Preview, offset: int, size: int) -> bytes:
    source = preview.node.source
    changed = preview.bytes_in(source, offset, offset + size)
    return bytes(changed.get(at, byte) for at, byte in enumerate(source.content.read(offset, size), offset))


def _notes(node: Node, writes: Sequence[Write]) -> list[str]:
    notes = [f"{write.remark[0].upper()}{write.remark[1:]}." for write in writes if write.remark]
    for write in writes if node.is_view and node.owner is node else ():
        if write.node is not node:
            notes.append(f"Writes {write.node.brief_path}, which is now {write.node.text}.")
    if growth := sum(write.growth for write in writes):
        change = f"{counted(abs(growth), 'byte')} {'longer' if growth > 0 else 'shorter'}"
        notes.append(f"This is {change}. Every size and offset round it will be mended.")
    return notes


def outcome_of(preview: Preview) -> list[Piece]:
    """The line beside the prompt: the register and its bytes, before and after."""
    node = preview.node
    if preview.error:
        return [(f"✗ {preview.error}", "error")]
    if decimal_warning(preview.typed, node):
        word = preview.typed.strip()
        return [(f"! decimal, so 0x{int(word):08X}. For hexadecimal, type 0x{word}", "changed")]
    if preview.growth:
        data = b"".join(splice.data for splice in preview.splices)
        shown = data[: 2 * _MOST_BYTES_SHOWN].hex(" ") + ("…" if len(data) > 2 * _MOST_BYTES_SHOWN else "")
        return [(f"{preview.growth:+} bytes  ", "good"), (shown, "changed")]
    pieces: list[Piece] = []
    if isinstance(node, Number) and preview.word is not None:
        holder, code = node.holder, node.layout.extract(preview.word)
        pieces.append((f"{meaning}   " if (meaning := node.codec.meaning(code)) else "", "good"))
        if holder is not node and holder.word_size <= 4 and preview.word != holder.word:
            old, new = (holder.codec.show(word, holder.width) for word in (holder.word, preview.word))
            pieces += [(f"{old} → ", "dim"), (f"{new}   ", "changed")]
    for splice in preview.splices[:1]:
        size = min(splice.size, _MOST_BYTES_SHOWN)
        was, now = node.source.content.read(splice.offset, size), _new_bytes(preview, splice.offset, size)
        pieces += [(f"{was.hex(' ')} → ", "dim"), (now.hex(" "), "changed")] if was != now else []
    is_blank = not any(text for text, _ in pieces)
    if not is_blank:
        return pieces
    return [(preview.choices[0].name + "?" if preview.word is None and preview.choices else node.allowed, "dim")]


def previewed_instruction(document: Document, preview: Preview) -> str:
    """The text of the instruction being edited. This decodes the changed bytes, so it waits for a pause in typing."""
    instruction = preview.node.nearest(InstructionNode)
    if instruction is None or not preview.splices:
        return ""
    source = instruction.source
    content = source.content.spliced(preview.splices)
    packed = source.packed_in
    whole = (
        packed.open(source.unpacked(content, packed)) if isinstance(packed, Packed) else document.decode_afresh(content)
    )
    changed = resolve(whole, instruction.path.removeprefix(source_root(instruction).path))
    return changed.text if changed else ""
