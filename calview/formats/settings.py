"""The user's choices that change how bytes are named."""

from dataclasses import dataclass, field

from calview.core.node import Node
from calview.core.source import Context
from calview.gpu.names import Names
from calview.gpu.processors import Gpu


@dataclass
class Settings(Context):
    gpu: Gpu | None = None
    """Overrides whatever the file says."""
    names: Names = field(default_factory=Names)


def settings_of(node: Node) -> Settings:
    context = node.source.context
    assert isinstance(context, Settings)
    return context
