"""From an edit of TeraScale code to what must be written in the file."""

from collections.abc import Sequence

from calview.core.content import Splice
from calview.core.errors import SourceError
from calview.core.node import Node, Write
from calview.formats.code.rows import differences
from calview.formats.code.sections import CodeSection
from calview.formats.code.terascale_counts import raised_counts
from calview.formats.code.terascale_room import write_in_section
from calview.formats.model.code_object import kernel_of
from calview.formats.model.listing import Code
from calview.isa.terascale import TeraScaleInstruction, decode_program
from calview.isa.terascale.editing.editor import Edited, Editor, read_typed
from calview.isa.terascale.instructions import FETCH_SIZE, SLOT_SIZE
from calview.isa.terascale.resources import needs, unmatched


def replace_program(code: Code, data: bytes, remarks: Sequence[str] = ()) -> Sequence[Write]:
    """What to write so that `data` is the program, and the file declares what that needs."""
    if data == code.data:
        return []
    if isinstance(code.parent, CodeSection):
        write = write_in_section(code, code.parent, data)
    else:
        write = Write(code, differences(code.offset, code.data, data))
    assert code.gpu is not None
    before, after = (needs(code.gpu.family, program, code.gpu.name) for program in (code.data, data))
    edits, doubts = raised_counts(kernel_of(code), before, after)
    was, now = (unmatched(decode_program(code.gpu.family, program)) for program in (code.data, data))
    doubts += [f"{what} no longer match" for what in sorted(now - was)]
    return [write._replace(remark="; ".join([*remarks, *doubts]), is_sole=True, sequel=lambda root: edits)]


class RowEdits:
    """The edits of one instruction."""

    def __init__(self, code: Code, instruction: TeraScaleInstruction) -> None:
        self._code, self._family, self._start = code, instruction.family, instruction.offset
        self._last: tuple[str, bool, Edited] | None = None

    def editor(self) -> Editor:
        kernel, data = kernel_of(self._code), self._code.data
        declared = (kernel.usage.vgprs if kernel else None) or 0
        return Editor(self._family, decode_program(self._family, data), data, self._start, declared)

    def typed(self, text: str, is_inserted: bool) -> Edited:
        """The last is kept, because the preview, the edit and the cursor all ask for it."""
        if self._last is None or self._last[:2] != (text, is_inserted):
            try:
                # Most of what is typed is unfinished, which shows without opening the program.
                read_typed(self._family, text)
                editor = self.editor()
                self._last = text, is_inserted, editor.insert(text) if is_inserted else editor.retype(text)
            except SourceError as error:
                raise SourceError(error.reason, error.line if "\n" in text else 0, error.column) from None
        return self._last[2]

    def draft_of_insert(self, row: Node, text: str) -> Write:
        """Only the first new instruction, as if it stood right after the row."""
        edited = self.typed(text, True)
        assert edited.start is not None
        size = FETCH_SIZE if read_typed(self._family, text).statements[0].place == "fetch" else SLOT_SIZE
        return Write(row, [Splice(row.end, 0, edited.data[edited.start :][:size])], remark="; ".join(edited.remarks))

    def draft_of_retype(self, text: str) -> Write:
        """Without the counts, which take the whole program to work out."""
        edited, code = self.typed(text, False), self._code
        return Write(code, differences(code.offset, code.data, edited.data), remark="; ".join(edited.remarks))

    def writes(self, edited: Edited) -> Sequence[Write]:
        return replace_program(self._code, edited.data, edited.remarks)
