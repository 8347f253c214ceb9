"""A patch as data. Nothing in it is an offset, so it can be made again on another build."""

from typing import Literal, NamedTuple

from calview.core.errors import EditError

Verb = Literal["set", "insert", "remove", "entries", "code", "text", "bytes"]
Sign = Literal[" ", "-", "+"]


class MisfitError(EditError):
    """One part of a patch does not fit the file. The message says why, and need not name the part."""


class Scope(NamedTuple):
    """Where a part's selector starts. Names are spelt as in a path. With no target, it is the file itself."""

    target: str = ""
    becomes: str = ""
    """The target that the patch gives the code object, if that is another."""
    beside: str = ""
    """A kernel that tells this code object from others for the same target."""
    copy: str = ""
    """Such as 2/3, where code objects have all the same kernels."""
    kernel: str = ""
    function: str = ""

    def __str__(self) -> str:
        return " ".join(f"{word} {value}" for word, value in zip(self._fields, self, strict=True) if value) or "file"


class Row(NamedTuple):
    sign: Sign
    text: str


class Hunk(NamedTuple):
    """Neighbouring lines, of which some go or come."""

    rows: tuple[Row, ...]
    at_start: bool = False
    at_end: bool = False
    free: tuple[str, ...] = ()
    """Registers that the new instructions overwrite, and whose values nothing needed at this place."""
    spare: tuple[str, ...] = ()
    """Registers that the new instructions write, and that the function did not use at all."""

    @property
    def before(self) -> list[str]:
        return [row.text for row in self.rows if row.sign != "+"]

    @property
    def after(self) -> list[str]:
        return [row.text for row in self.rows if row.sign != "-"]

    def signed(self, sign: Sign) -> list[str]:
        return [row.text for row in self.rows if row.sign == sign]


class Part(NamedTuple):
    scope: Scope
    verb: Verb
    selector: str
    hunks: tuple[Hunk, ...]
    line: int = 0
    """In the text that it was read from."""

    @property
    def heading(self) -> str:
        # A function, and most kernels, have only one listing.
        is_plain = self.verb == "code" and self.selector == usual_code(self.scope)
        return self.verb if is_plain else f"{self.verb} {self.selector}"

    def __str__(self) -> str:
        return f"{self.scope}, {self.heading}"


def usual_code(scope: Scope) -> str:
    return "code" if scope.kernel else "/"
