"""LLVM's AMDGPU disassembler, through its C interface: about a hundred thousand answers a second."""

import ctypes
import re
from functools import cache
from typing import NamedTuple

RELEASE, NEXT_RELEASE = 22, 23
_TOKEN = re.compile(r"(?:[^\s,\[(]|\[[^\]]*\]|\([^)]*\))+")
_WORD_BYTES = 24
INVALID = "?"


class Answer(NamedTuple):
    size: int
    text: str

    @property
    def tokens(self) -> list[str]:
        """The mnemonic, operands and modifiers. One that LLVM remarks on holds INVALID."""
        return tokens_of(re.sub(r"/\*.*?\*/", INVALID, self.text))


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(text)


@cache
def _library(release: int) -> ctypes.CDLL:
    library = ctypes.CDLL(f"libLLVM.so.{release}.1")
    for part in ("TargetInfo", "TargetMC", "Disassembler"):
        getattr(library, f"LLVMInitializeAMDGPU{part}")()
    library.LLVMCreateDisasmCPUFeatures.restype = ctypes.c_void_p
    pointer, text, number = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_uint64
    library.LLVMDisasmInstruction.argtypes = [pointer, text, number, number, text, number]
    return library


class Oracle:
    def __init__(self, processor: str, features: str = "", release: int = RELEASE) -> None:
        self._library = _library(release)
        names = (b"amdgcn-amd-amdhsa", processor.encode(), features.encode())
        self._context = self._library.LLVMCreateDisasmCPUFeatures(*names, None, 0, None, None)
        self._text = ctypes.create_string_buffer(512)

    def __call__(self, word: int) -> Answer | None:
        code = word.to_bytes(_WORD_BYTES, "little")
        size = self._library.LLVMDisasmInstruction(self._context, code, len(code), 0, self._text, len(self._text))
        text = self._text.value.decode(errors="replace").partition(" ; ")[0]
        return Answer(size, " ".join(text.split())) if size else None
