"""The `;device:` lines within a kernel's IL. No runtime reads them, but a reader of the IL goes by them."""

import re
from collections.abc import Iterator

from calview.core.node import Node
from calview.core.walking import find_all
from calview.formats.cal.encoding import Encoding
from calview.formats.model.code_object import CodeObject
from calview.formats.opencl.parts import IlText
from calview.gpu.processors import Gpu, gpu_by_name
from calview.reports.target_names import device_name

_LINE = re.compile(r"^;device:(\w+)", re.MULTILINE)


def device_assignments(code_object: CodeObject, old: Gpu, new: Gpu) -> Iterator[tuple[Node, str]]:
    """What to set so that the lines that name `old` name `new`."""

    def renamed(text: str) -> str:
        return _LINE.sub(lambda line: f";device:{device_name(new)}" if gpu_by_name(line[1]) == old else line[0], text)

    holders: list[Node] = list(find_all(code_object, IlText))
    for encoding in find_all(code_object, Encoding):
        if encoding.is_il and (code := encoding.code):
            rows = (code.child_at(code.offset + found.start()) for found in re.finditer(b"device:", code.data))
            holders += filter(None, rows)
    for holder in holders:
        if isinstance(text := holder.value, str) and renamed(text) != text:
            yield holder, renamed(text)


def device_lines_in(node: Node) -> str:
    return " ".join(dict.fromkeys(line[0] for line in _LINE.finditer(str(node.value))))
