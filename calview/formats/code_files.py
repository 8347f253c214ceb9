"""Machine code from a file that a user names: raw bytes, or the `.text` of an object. All else is refused by name."""

from pathlib import Path

from calview.core.content import Content
from calview.core.errors import EditError
from calview.core.ownership import source_of
from calview.core.storage import read_input
from calview.core.text import decode_user_text
from calview.formats.model.image import Image, RawBytes
from calview.formats.model.listing import Code
from calview.formats.model.settings import Settings
from calview.formats.registry import open_root
from calview.gpu.processors import Gpu
from calview.gpu.targets import runs_code_of

_LARGEST = 1 << 30
_LEAST_TEXT, _TEXT_SAMPLE = 8, 4096


def read_raw(path: Path) -> bytes:
    return read_input(path, _LARGEST, "put into another")


def read_code(path: Path, gpu: Gpu | None, *, is_il: bool = False) -> bytes:
    return code_in(read_raw(path), path, gpu, is_il=is_il)


def code_in(data: bytes, path: Path, gpu: Gpu | None, *, is_il: bool = False) -> bytes:
    if not data:
        raise EditError(f"{path} is empty, so it holds no code.")
    if is_text(data):
        wanted = "IL as binary tokens" if is_il else "machine code"
        raise EditError(f"{path} is text, and this takes {wanted}. 'calview asm' takes source text.")
    image = open_root(source_of(Content(data), Settings()), path.name)
    return data if isinstance(image, RawBytes) else _text_of(image, path, gpu, is_il)


def is_text(data: bytes) -> bool:
    text = "".join(decode_user_text(data[:_TEXT_SAMPLE], "replace").split())
    is_mostly_ascii = 4 * sum(map(str.isascii, text)) >= 3 * len(text)
    return len(data) >= _LEAST_TEXT and text.isprintable() and is_mostly_ascii


def _text_of(image: Image, path: Path, gpu: Gpu | None, is_il: bool) -> bytes:
    from calview.formats.elf import constants
    from calview.formats.hsa.amdgpu_elf import AmdGpuElf

    if is_il or not isinstance(image, AmdGpuElf):
        advice = " 'calview extract' writes out the code of one kernel." if image.is_gpu_file else ""
        raise EditError(f"{path} is not {'IL' if is_il else 'machine code'}, but a file: {image.summary}.{advice}")
    section = image.tables.section_named(".text")
    node = section and section.size and image.node_of(section)
    if not (section and node) or node.error:
        raise EditError(f"{path} is an ELF file with no code in .text.")
    tables = image.tables.sections_of_type(constants.SHT_RELA, constants.SHT_REL)
    if any(table.size and table.header.sh_info == section.number for table in tables):
        raise EditError(f"The code in {path} has relocations: it refers to data or code that would be left behind.")
    # Before V3, an amd_kernel_code_t stands before each kernel's code.
    headers = [part for part in node.children if part.name.endswith(".kd")]
    listings = [part for part in node.children if isinstance(part, Code)]
    if headers and not (listings and headers[-1].end <= listings[0].offset):
        raise EditError(
            f"The .text of {path} has descriptors among its code. 'calview extract' writes out one kernel's."
        )
    start = listings[0].offset if headers else node.offset
    code = image.tables.read(start, node.end - start)
    if gpu and image.gpu and not reads_alike(code, image.gpu, gpu):
        raise EditError(f"The code in {path} is for {image.gpu.label}, and {gpu.label} has another instruction set.")
    return code


def reads_alike(code: bytes, written_for: Gpu, run_on: Gpu) -> bool:
    """Whether `code` means the same on another GPU. gfx7 kept gfx6's encodings, but dropped a few of its opcodes."""
    if runs_code_of(run_on, written_for):
        return True
    if (written_for.generation, run_on.generation) != (6, 7):
        return False
    from calview.isa.gcn import instruction_set

    words = code[: len(code) - len(code) % 4]
    old, new = ([row.text for _, row in instruction_set(name).disassemble(words)] for name in ("gfx600", "gfx700"))
    return old == new
