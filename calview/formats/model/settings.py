"""The user's choices that change how bytes are named."""

from pathlib import Path

from calview.core.context import Context
from calview.core.node import Node
from calview.gpu.names import Names
from calview.gpu.processors import Gpu


class Settings(Context):
    def __init__(self, gpu: Gpu | None = None, names: Names | None = None, path: Path | None = None) -> None:
        super().__init__()
        self.gpu = gpu
        """Overrides whatever the file says."""
        self.names = names or Names()
        self.path = path
        """Where the file was opened, by which the files that belong with it are found."""


def settings_of(node: Node) -> Settings:
    context = node.source.context
    assert isinstance(context, Settings)
    return context
