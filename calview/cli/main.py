"""The entry point. It imports only the command that was asked for."""

import argparse
import contextlib
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from calview.cli.streams import outlive_readers
from calview.cli.terminal import terminal_width
from calview.core.errors import NO_MEMORY, CalviewError
from calview.core.text import did_you_mean, printable
from calview.version import __version__

# Each has a module of its name here, with `configure(parser)`, `run(arguments)` and `EXAMPLES`.
COMMANDS = {
    "dump": "Print the tree, or a part of it",
    "get": "Print one value",
    "set": "Change values, and add or remove entries",
    "regs": "List every register value and loader key",
    "explain": "Decode a key or a pasted listing, or look up a word",
    "names": "List the known names, or write them as a C or Python header",
    "keys": "Compare what each key holds across many files",
    "spec": "Describe a CAL image as a short TOML file",
    "build": "Make a CAL image from such a description",
    "targets": "List the code objects in files and folders",
    "extract": "Write out code objects, or any node's bytes",
    "kernels": "List kernels with their registers, memory and occupancy",
    "check": "Look for what is inconsistent or damaged",
    "diff": "Compare two files by meaning",
    "apply": "Make the changes of a patch, even in another build",
    "retarget": "Change the processor and its features wherever they are named",
    "disasm": "Print machine code or IL as text",
    "grep": "Find instructions by a regular expression, in files and folders",
    "asm": "Replace the code of functions with source text, at any length",
    "flow": "Print the blocks and loops of each function",
    "args": "List each kernel's arguments",
    "decode": "Decode instruction words into text and bit fields",
    "encode": "Assemble text into instruction words",
    "completion": "Print a completion script for bash, zsh or fish",
}
_OPTIONS_WITH_VALUES = ("--gpu", "--names", "--at")
_FAILED, _INTERRUPTED = 2, 130


class _LastCounts(argparse.Action):
    """An option that takes one value. Given twice, it says that the first is dropped."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, flag: str | None = None
    ) -> None:
        earlier = getattr(namespace, self.dest, self.default)
        if flag and earlier not in (self.default, values):
            words = f"calview: warning: {flag} takes one value, so {values} counts and {earlier} does not."
            print(printable(words), file=sys.stderr)
        setattr(namespace, self.dest, values)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CalviewError(f"{message[:1].upper()}{message[1:]}. See '{self.prog} --help'.")


class _Formatter(argparse.RawDescriptionHelpFormatter):
    """argparse makes one for every argument, and would import shutil just to learn the terminal's width."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=terminal_width() - 2)


def make_parser(command: str | None) -> argparse.ArgumentParser:
    """The parser of one command, or with None that of the explorer."""
    module = import_module(f"calview.cli.{command or 'explore'}")
    listed = "".join(f"\n  {name:<12}{words}" for name, words in COMMANDS.items())
    examples = "examples:" + "".join(f"\n  {line}" for line in module.EXAMPLES.strip().splitlines())
    parser = Parser(
        prog=f"calview {command}" if command else "calview",
        description=module.__doc__,
        epilog=examples if command else f"commands (each has its own --help):{listed}\n\n{examples}",
        formatter_class=_Formatter,
        allow_abbrev=False,
    )
    parser.register("action", None, _LastCounts)
    module.configure(parser)
    parser.set_defaults(run=module.run)
    naming = parser.add_argument_group("naming")
    naming.add_argument("--gpu", help="override the file's GPU: gfx704, bonaire, rv770, or a family such as evergreen")
    naming.add_argument("--names", metavar="FILE", action="append", default=[], help="add a file of your own names")
    naming.add_argument("--no-builtin-names", action="store_true", help="withhold calview's names for keys")
    if command is None:
        parser.add_argument("--version", action="version", version=f"calview {__version__}")
    return parser


def _split_command(words: list[str]) -> tuple[str | None, list[str]]:
    """Options may stand before the command too."""
    for index, word in enumerate(words):
        if word == "--":
            break
        if word.startswith("-") or (index and words[index - 1] in _OPTIONS_WITH_VALUES):
            continue
        if word in COMMANDS:
            return word, words[:index] + words[index + 1 :]
        if word.isalpha() and not os.path.lexists(word):
            raise CalviewError(f"There is no such file or command: {word}.{did_you_mean(word, COMMANDS)}")
        break
    return None, words


def _parsed(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Where options may stand among the other words, argparse forgets that -- ends them."""
    after_options = words[words.index("--") + 1 :] if "--" in words else []
    if any(word.startswith("-") for word in after_options):
        return parser.parse_args(words)
    return parser.parse_intermixed_args(words)


def main(argv: Sequence[str] | None = None) -> int:
    # Start-up and bulk decoding make many objects and few cycles, so collecting early only costs time.
    gc.set_threshold(300_000, 20, 20)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        command, words = _split_command(list(sys.argv[1:] if argv is None else argv))
        arguments = _parsed(make_parser(command), words)
        arguments.words = words
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except CalviewError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail(NO_MEMORY)
    except OSError as error:
        _abandon_output()
        return _fail(f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.")
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status


def run_as_program() -> NoReturn:
    outlive_readers()
    status = main()
    # Otherwise Python would trace every object once more on its way out.
    gc.freeze()
    sys.exit(status)


def _fail(message: str) -> int:
    # The only line breaks that are ours come before an indented list of paths.
    print("calview:", "\n  ".join(map(printable, message.split("\n  "))), file=sys.stderr)
    return _FAILED


def _abandon_output() -> None:
    """Python flushes once more as it exits, and would complain."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
