"""Every failure that calview expects. Each message is one plain sentence that a user can act on."""

NO_MEMORY = "There is not enough memory for this."


class CalviewError(Exception):
    """Bad input, bad usage or a refused request."""


class DecodeError(CalviewError):
    """The bytes are not what the format promises. The message names the field and its offset."""


class LimitError(DecodeError):
    """calview stopped at one of its own limits. The file may well be sound."""


class EditError(CalviewError):
    """An edit was refused, and nothing was changed."""


class SourceError(EditError):
    """A mistake in assembly text. Lines and columns count from 1, and are 0 where they are not known."""

    def __init__(self, reason: str, line: int = 0, column: int = 0) -> None:
        place = ", ".join(f"{word} {number}" for word, number in (("line", line), ("column", column)) if number)
        super().__init__(f"{place.capitalize()}: {reason}" if line else reason)
        self.reason, self.line, self.column = reason, line, column


class NoRoomError(EditError):
    """A part of a host file would outgrow its place. Extracted, it can take the same edit."""

    def __init__(self, message: str, path: str = "", lacking: int = 0) -> None:
        super().__init__(message)
        self.path = path
        """Of the edited code object, or else of the part that does not fit."""
        self.lacking = lacking


class SelectorError(CalviewError):
    """A selector matches nothing, or several nodes where one is needed."""


class SaveError(CalviewError):
    """A save failed. The file on disk and the edits in memory are as they were."""


class ChangedOnDiskError(SaveError):
    """Something else wrote the file after it was opened."""
