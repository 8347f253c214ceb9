"""Words of code that belong to no file."""

from calview.core.content import Content
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.ownership import source_of
from calview.formats.code import code_node
from calview.formats.code.terascale import TeraScaleCode
from calview.formats.model.listing import Code
from calview.formats.model.settings import Settings
from calview.gpu.processors import Gpu


def loose_code(data: bytes, gpu: Gpu | None, *, is_il: bool, wave_size: int | None, reading: str | None) -> Code:
    holder = Node(source_of(Content(data), Settings(gpu=gpu)), "words", 0, len(data))
    wave32 = None if wave_size is None else wave_size == 32
    code = code_node(holder, "code", 0, len(data), isa="il" if is_il else None, wave32=wave32)
    if reading:
        if not isinstance(code, TeraScaleCode):
            raise CalviewError("--as is for TeraScale words only.")
        code.reading = reading
    return code
