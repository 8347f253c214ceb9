"""Every failure that calview expects. Each message is one plain sentence that a user can act on."""


class CalviewError(Exception):
    """Bad input, bad usage or a refused request."""


class DecodeError(CalviewError):
    """The bytes are not what the format promises. The message names the field and its offset."""


class EditError(CalviewError):
    """An edit was refused, and nothing was changed."""


class SelectorError(CalviewError):
    """A selector matches nothing, or several nodes where one is needed."""


class SaveError(CalviewError):
    """A save failed. The file on disk and the edits in memory are as they were."""


class ChangedOnDiskError(SaveError):
    """Something else wrote the file after it was opened."""
