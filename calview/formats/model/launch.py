"""How a kernel will be launched, where a file beside its code object says so."""

from typing import NamedTuple

from calview.core.text import counted
from calview.formats.model.usage import Usage


class Launch(NamedTuple):
    lds: int
    """Bytes that the launch adds to what the code object states."""
    workgroup_size: int
    source: str
    """The file that says so, in words."""

    def applied(self, usage: Usage) -> Usage:
        return usage._replace(
            lds=(usage.lds or 0) + self.lds, workgroup_size=self.workgroup_size, size_is_required=True
        )

    def __str__(self) -> str:
        return (
            f"{counted(self.lds, 'byte')} of LDS at launch and work-groups of {self.workgroup_size}, "
            f"taken from {self.source}"
        )
