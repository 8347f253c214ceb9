"""The `code` of a spec: words, source text, or a file with either."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calview.core.errors import CalviewError, EditError, SourceError
from calview.core.schema import ErrorInText, Integer, KeyPath, Kind, ListOf, SchemaError, complaints_about, refusal
from calview.core.text import decode_user_text, encode_text
from calview.formats.cal.writer import pack_words, unpack_words
from calview.formats.code_files import code_in, is_text, read_raw
from calview.gpu.processors import Gpu

_IL_HEADER = re.compile(r"^[ \t]*il_[a-z]s_\d", re.MULTILINE)
_SOURCE_SUFFIXES = (".s", ".asm", ".isa", ".il")


class Assembled(bytes):
    """Code that was given as source text."""


def assemble(text: str, gpu: Gpu | None, kind: str) -> Assembled:
    """`kind` is that of the encoding's machine. Each assembler is imported only when it is needed."""
    if kind == "il text":
        return Assembled(encode_text(text))
    if kind == "il":
        from calview.isa import il

        code = il.assemble(text, whole=True)
    elif header := _IL_HEADER.search(text):
        reason = "This is AMD IL, which calview does not compile. Give machine code here, and the IL in an [il] table."
        raise SourceError(reason, text.count("\n", 0, header.start()) + 1)
    elif gpu is None:
        raise SourceError("Source text needs gpu, which says what its instructions are.")
    elif gpu.is_terascale:
        from calview.isa import terascale

        code = terascale.assemble(gpu.family, text)
    else:
        from calview.isa.gcn import instruction_set, source

        code = source.assemble(instruction_set(gpu.name), text)
    if not code:
        raise SourceError("The source text has no instructions.")
    return Assembled(code)


def names_a_file(value: Any) -> bool:
    return isinstance(value, os.PathLike) or (isinstance(value, str) and "\n" not in value)


@dataclass
class CodeKind(Kind):
    folder: Path
    gpu: Gpu | None
    kind: str
    """That of the encoding's machine."""

    def read(self, value: Any, path: KeyPath) -> bytes:
        if isinstance(value, bytes | bytearray):
            return bytes(value)
        if isinstance(value, list | tuple):
            return pack_words(ListOf(Integer(is_hex=True)).read(value, path))
        if names_a_file(value):
            return self._from_name(value, path)
        if not isinstance(value, str):
            raise refusal(path, value, "source text, the name of a file in quotes, or a list of words")
        try:
            return assemble(value, self.gpu, self.kind)
        except SourceError as error:
            raise ErrorInText(path, error) from None

    def _from_name(self, name: str | os.PathLike[str], path: KeyPath) -> bytes:
        """A single line that names no file may be a whole program, such as s_endpgm."""
        file = self.folder / name
        if isinstance(name, str) and self.kind == "code" and not os.path.lexists(file):
            with suppress(EditError):
                return assemble(name, self.gpu, self.kind)
        with complaints_about(path):
            data = read_raw(file)
            is_source = self.kind != "il text" and _is_source(file, data)
            if not is_source and self.kind != "il text":
                data = code_in(data, file, self.gpu, is_il=self.kind == "il")
        if is_source:
            return self._from_source_file(file, data)
        if len(data) % 4:
            raise SchemaError(path, f"names a file of {len(data)} bytes, but code is whole 4-byte words.")
        return data

    def _from_source_file(self, file: Path, data: bytes) -> bytes:
        try:
            return assemble(decode_user_text(data, "replace"), self.gpu, self.kind)
        except SourceError as error:
            places = (f", {word} {at}" for word, at in (("line", error.line), ("column", error.column)) if at)
            raise CalviewError(f"{file}{''.join(places) if error.line else ''}: {error.reason}") from None

    def write(self, value: bytes) -> list[int]:
        return unpack_words(value + bytes(-len(value) % 4))


def _is_source(file: Path, data: bytes) -> bool:
    """The suffix settles it for a text that is very short, has comments in another script, or holds a stray NUL."""
    if file.suffix.lower() not in _SOURCE_SUFFIXES:
        return is_text(data)
    return "\0" not in decode_user_text(data, "replace") or is_text(data.replace(b"\0", b""))
