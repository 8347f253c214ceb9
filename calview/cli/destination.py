"""Where a command's result goes: a file, standard output, or the file that was edited."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from pathlib import Path

from calview.core import backups
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.saving import file_named, write_chunks
from calview.gpu.user_config import config_file

_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


def is_standard_output(name: str | None) -> bool:
    return name in _STANDARD_OUTPUT


class Output:
    """What `-o` names. It is never one of the command's `inputs`, nor a file of the user's names."""

    def __init__(self, name: str, arguments: Namespace, inputs: Iterable[str | Path] = ()) -> None:
        if not name:
            raise CalviewError("-o needs the name of a file, or - for standard output.")
        self.name = name
        self.is_stream = is_standard_output(name)
        self._path = file_named(name)
        for source in () if self.is_stream else (*inputs, *arguments.names, config_file()):
            if os.path.realpath(source) == os.path.realpath(name) and not Path(name).is_char_device():
                raise CalviewError(f"{name} is one of the files being read. Give -o another name.")

    def __str__(self) -> str:
        return "standard output" if self.is_stream else self.name

    def write(self, chunks: Iterable[bytes], *, is_text: bool = False) -> None:
        if not self.is_stream:
            write_chunks(self._path, chunks)
            return
        if sys.stdout.isatty() and not is_text:
            raise CalviewError("Raw bytes would garble the terminal. Give -o a file, or send the output to a pipe.")
        sys.stdout.flush()
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.flush()


def add_destination(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", help="write the result to OUT, or with - to standard output")
    parser.add_argument("-i", "--in-place", action="store_true", help="replace FILE, keeping FILE.orig")
    parser.add_argument("--dry-run", action="store_true", help="show what would change, and write nothing")


class Destination:
    """`-o OUT`, `-i` or `--dry-run`, for a command that edits FILE. To name FILE as OUT is the same as `-i`."""

    def __init__(self, arguments: Namespace, inputs: Iterable[str | Path] = ()) -> None:
        if arguments.output is not None and arguments.in_place:
            raise CalviewError("Give either -o OUT or -i, not both.")
        if not (arguments.output or arguments.in_place or arguments.dry_run):
            raise CalviewError("Say where the result goes: -o OUT, -i to replace the file, or --dry-run.")
        self._is_dry_run: bool = arguments.dry_run
        self._output = Output(arguments.output, arguments, inputs) if arguments.output else None

    def save(self, document: Document) -> str:
        """Returns what happened, in a sentence."""
        output, modified = self._output, document.modified
        if self._is_dry_run:
            return "Dry run: nothing was written."
        if output and output.is_stream:
            output.write(document.content.chunks())
            return ""
        if output and not document.is_own_file(Path(output.name)):
            document.save(output.name)
            return f"Wrote {document.name}."
        path = document.save()
        if not modified:
            return f"Nothing changed, so {document.name} was left alone."
        backup = backups.original_of(path)
        which = "The first original" if backups.is_first_original(backup) else "The original of this build"
        return f"Wrote {document.name}. {which} is {backup.name}."

    def reporting(self) -> AbstractContextManager[object]:
        """What is printed inside goes to standard error if the result has standard output."""
        is_taken = self._output and self._output.is_stream and not self._is_dry_run
        return redirect_stdout(sys.stderr) if is_taken else nullcontext()
