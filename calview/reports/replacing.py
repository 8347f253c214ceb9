"""What `--replace` puts in a node."""

from pathlib import Path

from calview.core.node import Node
from calview.formats.code_files import read_code, read_raw
from calview.formats.model.listing import Code, InstructionNode


def replacement_for(node: Node, path: Path) -> bytes:
    """Anything but code takes the file's bytes as they are."""
    code = node.owner.nearest(Code) if isinstance(node.owner, Code | InstructionNode) else None
    if code is None:
        return read_raw(path)
    return read_code(path, code.gpu, is_il=code.isa == "il")
