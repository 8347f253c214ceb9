"""Containers that only AMD's drivers and Mesa write, made here round the project's own kernels."""

import struct
from itertools import accumulate

import calview
from calview.formats.elf.layout import layout_for
from tests.formats.cal.images import EVERGREEN, GCN, WITH_IL

_TAHITI, _CYPRESS = 0x3FD, 0x3F1


def _strings(names):
    table = b"\0" + b"".join(name.encode() + b"\0" for name in names)
    return table, list(accumulate((len(name.encode()) + 1 for name in names), initial=1))


def _elf(is_64, machine, parts, flags=0):
    """`parts` has, for each section, its symbols' names and bytes."""
    layout = layout_for(is_64, False, machine)
    strtab, name_offsets = _strings([name for symbols in parts.values() for name in symbols])
    symtab = layout.symbol.build()
    for number, symbols in enumerate(parts.values(), 4):
        for start, data in zip(accumulate(map(len, symbols.values()), initial=0), symbols.values(), strict=False):
            symtab += layout.symbol.build(
                st_name=name_offsets.pop(0), st_value=start, st_size=len(data), st_shndx=number
            )
    shstrtab, section_names = _strings([".shstrtab", ".strtab", ".symtab", *parts])
    sections = [(shstrtab, {"sh_type": 3}), (strtab, {"sh_type": 3})]
    sections.append((symtab, {"sh_type": 2, "sh_link": 2, "sh_entsize": layout.symbol.size}))
    sections += [(b"".join(symbols.values()), {"sh_type": 1}) for symbols in parts.values()]
    body, table = bytes(layout.header.size), layout.section.build()
    for (data, fields), name in zip(sections, section_names, strict=False):
        table += layout.section.build(sh_name=name, sh_offset=len(body), sh_size=len(data), **fields)
        body += data
    body += bytes(-len(body) % 8)
    ident = {"EI_MAG": b"\x7fELF", "EI_CLASS": 1 + is_64, "EI_DATA": 1, "EI_VERSION": 1, "e_type": 2, "e_version": 1}
    counts = {"e_ehsize": layout.header.size, "e_shentsize": layout.section.size, "e_shnum": len(sections) + 1}
    header = layout.header.build(**ident, **counts, e_machine=machine, e_flags=flags, e_shoff=len(body), e_shstrndx=1)
    return header + body[len(header) :] + table


def opencl_container(*, is_gcn=True, arguments=""):
    """Two kernels, `first` and `second`, each with an IL encoding and machine code."""
    spec = (GCN if is_gcn else EVERGREEN) | WITH_IL
    image, lds = calview.build(spec), spec.get("lds", 0)
    parts = {".source": {"source": b"kernel void first() {}\nkernel void second() {}\n"}, ".rodata": {}, ".text": {}}
    for kernel in ("__OpenCL_first", "__OpenCL_second"):
        device = "tahiti" if is_gcn else "cypress"
        text = (
            f";ARGSTART:{kernel}_kernel\n;device:{device}\n;memory:hwlocal:{lds}\n{arguments};ARGEND:{kernel}_kernel\n"
        )
        parts[".rodata"] |= {f"{kernel}_metadata": text.encode(), f"{kernel}_header": struct.pack("<12xI4xI8x", lds, 1)}
        parts[".text"][f"{kernel}_kernel"] = image
    return _elf(is_gcn, _TAHITI if is_gcn else _CYPRESS, parts)


def amdcl2_container(code_object):
    metadata = {"__OpenCL_&__OpenCL_fill_kernel_metadata": struct.pack("<QQ208x", 224, 224)}
    return _elf(True, 0xAF5B, {".rodata": metadata, ".text": {"text": code_object}}, flags=6)


def words(*values):
    return struct.pack(f"<{len(values)}I", *values)


def gallium_container(elf, size_t=None, name=b"put"):
    """As Clover serialises it. With a `size_t`, in the layout of Mesa 22.3."""
    newer = words(4) + b"attr" + words(3) + struct.pack(f"<3{size_t}", 8, 4, 2) if size_t else b""
    kernel = words(len(name)) + name + newer + words(0, 0, 2) + words(2, 8, 8, 8, 0, 0) + words(0, 4, 4, 4, 0, 1)
    section = words(0, 2, len(elf), len(elf) + 4, len(elf)) + elf
    return words(1) + kernel + words(1) + section + (words(0, 0) if size_t else b"")
