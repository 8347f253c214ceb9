"""Making containers from given parts, and reading them back, without calview."""

import hashlib
import io
import random
import struct
import zlib

from elftools.elf.elffile import ELFFile

from calview.core.walking import walk
from tests import comgr
from tests.support import run

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
HIP = "hipv4-amdgcn-amd-amdhsa--"


def errors_in(node):
    return [found.error for found in walk(node, lambda node: not node.is_bulk) if found.error]


def noise(size):
    """Text that compresses badly."""
    return random.Random(size).randbytes(size).hex()[:size]


def bundle(entries, alignment=1):
    """From a dict of IDs and contents."""
    header, body = MAGIC + struct.pack("<Q", len(entries)), b""
    start = len(header) + sum(24 + len(name) for name in entries)
    for name, data in entries.items():
        body += bytes(-(start + len(body)) % alignment)
        header += struct.pack("<QQQ", start + len(body), len(data), len(name)) + name.encode()
        body += data
    return header + body


def compressed(plain, version=2, *, method=0, payload=None, size=None):
    payload = zlib.compress(plain) if payload is None else payload
    size = len(plain) if size is None else size
    sizes = {1: ("<I", size), 2: ("<II", 24 + len(payload), size), 3: ("<QQ", 32 + len(payload), size)}[version]
    return (
        b"CCOB" + struct.pack("<HH", version, method) + struct.pack(*sizes) + hashlib.md5(plain).digest()[:8] + payload
    )


def unbundled(data, entry_id, folder):
    """One entry, as Clang's bundler gives it."""
    (folder / "bundle").write_bytes(data)
    arguments = (f"--input={folder}/bundle", f"--targets={entry_id}", f"--output={folder}/entry")
    run("clang-offload-bundler-22", "--type=o", "--unbundle", *arguments)
    return (folder / "entry").read_bytes()


def section(data, name):
    return ELFFile(io.BytesIO(data)).get_section_by_name(name).data()


def kernel_value(code_object, key):
    """What comgr reads for the first kernel."""
    return comgr.metadata(code_object)["amdhsa.kernels"][0][key]


def host_with(folder, directives):
    """An x86-64 object from lines of assembly."""
    (folder / "host.s").write_text(directives)
    run("llvm-mc-22", "-triple=x86_64-linux-gnu", "-filetype=obj", folder / "host.s", "-o", folder / "host.o")
    return folder / "host.o"
