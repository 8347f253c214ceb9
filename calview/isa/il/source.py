"""IL as text that assembles to the very same tokens. It is the listing's text, with what that leaves out."""

import struct
from collections.abc import Iterator
from contextlib import suppress

from calview.core.errors import EditError
from calview.core.text import decode_text
from calview.isa.il.assembler import PADDING, assemble, comment_tokens
from calview.isa.il.statements import instruction_words
from calview.isa.il.stream import Stream
from calview.isa.il.text import instruction_text
from calview.isa.il.tokens import TOKEN_SIZE, IlInstruction


def source_lines(data: bytes, stream: Stream) -> Iterator[tuple[str, int | None]]:
    """Each line, and the offset of the instruction on it."""
    headers = [one for one in stream.instructions if one.opcode is None]
    has_plain_header = len(headers) == 2 and _is_plain_header(data, headers)
    padding, texts = b"", {}
    for instruction in stream.instructions:
        tokens = data[instruction.offset : instruction.offset + instruction.size]
        if instruction.opcode is None:
            text = instruction_text(instruction) if has_plain_header else ""
        elif instruction.opcode.name == "COMMENT":
            text, stray = _comment(tokens)
            if text and not (padding + bytes(TOKEN_SIZE)).startswith(stray):
                padding = stray
                yield f"\t{PADDING} {', '.join(f'0x{byte:02X}' for byte in stray)}", None
        else:
            if tokens not in texts:
                texts[tokens] = _exact(instruction, tokens)
            text = texts[tokens]
        text = text or f"{_raw(tokens)}  ; {instruction_text(instruction)}"
        yield f"\t{'  ' * instruction.depth}{text}", instruction.offset
    for start in range(stream.end, len(data), TOKEN_SIZE):
        yield f"\t{_raw(data[start : start + TOKEN_SIZE])}", start


def _is_plain_header(data: bytes, headers: list[IlInstruction]) -> bool:
    with suppress(EditError):
        return data.startswith(assemble("\n".join(map(instruction_text, headers))), headers[0].offset)
    return False


def _comment(tokens: bytes) -> tuple[str, bytes]:
    """Its line, if one gives these tokens, and the bytes that AMD's compiler left after the NUL."""
    text, _, stray = tokens[2 * TOKEN_SIZE :].partition(b"\0")
    is_plain = comment_tokens(text, stray) == tokens and decode_text(text).replace("\t", " ").isprintable()
    return f";{decode_text(text)}" if is_plain else "", stray


def _exact(instruction: IlInstruction, tokens: bytes) -> str:
    text = instruction_text(instruction, is_exact=True)
    with suppress(EditError):
        if instruction_words(text.partition(";")[0].rstrip()) == _words(tokens):
            return text
    return ""


def _words(tokens: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(tokens) // TOKEN_SIZE}I", tokens)


def _raw(tokens: bytes) -> str:
    if len(tokens) % TOKEN_SIZE:
        return f".byte {', '.join(f'0x{byte:02X}' for byte in tokens)}"
    return f".long {', '.join(f'0x{word:08X}' for word in _words(tokens))}"
