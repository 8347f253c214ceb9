"""What `--replace` puts in a node."""

from pathlib import Path

from calview.core.node import Node
from calview.formats.code_files import read_code, read_raw
from calview.formats.model.image import Image
from calview.formats.model.listing import Code, InstructionNode
from calview.formats.swapping import is_swappable, require_fit


def takes_a_file(node: Node) -> bool:
    """Whether it is code, other raw bytes, or a whole code object."""
    return is_swappable(node) or (node.editable and isinstance(node.value, bytes))


def replacement_for(node: Node, path: Path) -> bytes:
    """Anything but code takes the file's bytes as they are."""
    if isinstance(node.owner, Image):
        data = read_raw(path)
        require_fit(node.owner, data, str(path))
        return data
    code = node.owner.nearest(Code) if isinstance(node.owner, Code | InstructionNode) else None
    if code is None:
        return read_raw(path)
    return read_code(path, code.gpu, is_il=code.isa == "il")
