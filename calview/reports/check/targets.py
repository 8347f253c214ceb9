from collections.abc import Iterator, Sequence

from calview.core.node import Node
from calview.formats.image import CodeObject
from calview.reports.check.findings import Finding


def check_target(code_object: CodeObject, edited: Sequence[Node]) -> Iterator[Finding]:
    yield from ()
