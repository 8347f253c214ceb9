"""Files that are large in one dimension. Each function takes the count, or the size, of that one thing."""

import struct
from itertools import accumulate

import msgpack

import calview
from calview.formats.cal.layout import NoteType
from calview.formats.cal.writer import EncodingParts, pack_words, write_image
from tests.formats.cal.images import END_PROGRAM, EVERGREEN, GCN, WITH_IL
from tests.formats.offload.containers import HIP, bundle

PROGBITS, SYMTAB, STRTAB, RELA, NOTE = 1, 2, 3, 4, 7
PT_LOAD, PT_NOTE = 1, 4
DATA, CODE = 2, 6
X86 = {"machine": 62}
HSA = {"machine": 224, "abi": (64, 3), "flags": 0x2F}
HSA_V2 = {"machine": 224, "abi": (64, 0), "flags": 0x2C}
BODY = 64
"""Where the first section's bytes start."""
_TAHITI = 26
_MOVE = 0x7E000280


def strings(names):
    table = b"\0" + b"".join(name.encode() + b"\0" for name in names)
    return table, list(accumulate((len(name.encode()) + 1 for name in names), initial=1))


def section(name, data=b"", kind=PROGBITS, flags=0, link=0, place=None):
    """With a `place`, an offset and a size, it claims those bytes rather than its own."""
    return name, data, kind, flags, link, place


def elf(sections, segments=(), *, machine, abi=(0, 0), flags=0):
    """An unlinked ELF64 file. A segment is a type, an offset and a size."""
    names, name_offsets = strings([*(one[0] for one in sections), ".shstrtab"])
    listed = [*sections, section("", names, STRTAB)]
    body, table = bytearray(BODY), bytearray(64)
    for (_, data, kind, section_flags, link, place), name in zip(listed, name_offsets, strict=False):
        offset, size = place or (len(body), len(data))
        table += struct.pack("<IIQQQQIIQQ", name, kind, section_flags, 0, offset, size, link, 0, 4, 0)
        body += data + bytes(-len(data) % 4)
    places = (len(body) + len(table) if segments else 0, len(body))
    counts = (64, 56, len(segments), 64, len(listed) + 1, len(listed))
    body[:BODY] = struct.pack("<4s5B7xHHI8xQQI6H", b"\x7fELF", 2, 1, 1, *abi, 1, machine, 1, *places, flags, *counts)
    rows = (struct.pack("<I4xQ16xQQQ", kind, offset, size, size, 4) for kind, offset, size in segments)
    return bytes(body + table) + b"".join(rows)


def with_symbols(parts, more=(), **header):
    """`parts` has, for each section's name and flags, the names and bytes of its symbols."""
    table, offsets = strings([name for symbols in parts.values() for name in symbols])
    rows, name_offsets = [bytes(24)], iter(offsets)
    for number, ((_, flags), symbols) in enumerate(parts.items(), 3):
        for start, data in zip(accumulate(map(len, symbols.values()), initial=0), symbols.values(), strict=False):
            rows.append(struct.pack("<IBxHQQ", next(name_offsets), 0x11 + (flags == CODE), number, start, len(data)))
    tables = [section(".strtab", table, STRTAB), section(".symtab", b"".join(rows), SYMTAB, link=1)]
    filled = [section(name, b"".join(symbols.values()), flags=flags) for (name, flags), symbols in parts.items()]
    return elf([*tables, *filled, *more], **header)


def note(payload, owner=b"AMDGPU\0", kind=32):
    head = struct.pack("<3I", len(owner), len(payload), kind) + owner
    return head + bytes(-len(head) % 4) + payload + bytes(-len(payload) % 4)


def packed_metadata(payload):
    return elf([section(".note", note(payload), NOTE)], **HSA)


def yaml_metadata(text):
    return elf([section(".note", note(text.encode(), b"AMD\0", 10), NOTE)], **HSA_V2)


def hsa_kernels(count, *, code=(END_PROGRAM,), stem="k", apart=False):
    """`apart` gives each kernel a section of its own, as -ffunction-sections does."""
    names = [f"{stem}{number}" for number in range(count)]
    sizes = {".vgpr_count": 1, ".sgpr_count": 8, ".group_segment_fixed_size": 0}
    kernels = [{".name": name, ".symbol": f"{name}.kd"} | sizes for name in names]
    parts = {(".rodata", DATA): {f"{name}.kd": bytes(64) for name in names}}
    for name in names:
        parts.setdefault((f".text.{name}" if apart else ".text", CODE), {})[name] = pack_words(code)
    metadata = section(".note", note(msgpack.packb({"amdhsa.kernels": kernels})), NOTE)
    return with_symbols(parts, [metadata], **HSA)


def gcn_code(count):
    return hsa_kernels(1, code=[_MOVE + number % 64 for number in range(count)] + [END_PROGRAM])


def opencl_kernels(count):
    image, names = calview.build(GCN), [f"__OpenCL_k{number}" for number in range(count)]
    texts = {f"{name}_metadata": f";ARGSTART:{name}_kernel\n;ARGEND:{name}_kernel\n".encode() for name in names}
    images = {f"{name}_kernel": image for name in names}
    return with_symbols({(".rodata", DATA): texts, (".text", CODE): images}, machine=0x3FD)


def mesa_functions(count):
    config = section(".AMDGPU.config", pack_words([0xB848, 0x41, 0xB84C, 0] * count))
    functions = {f"k{number}": pack_words([END_PROGRAM]) for number in range(count)}
    return with_symbols({(".text", CODE): functions}, [config], machine=224, flags=0x2C)


def encodings(count, pairs=2):
    words = [0x80001041, 5] + [word for number in range(pairs - 1) for word in (0x80003000 + number, 0)]
    encoding = EncodingParts(_TAHITI, 4, {NoteType.PROGINFO: words}, pack_words([END_PROGRAM]), b"", [])
    return write_image([encoding] * count)


def pairs(count):
    return encodings(1, count)


def terascale_code(count):
    """Each control-flow instruction starts an ALU clause of one slot."""
    control = [word for number in range(count) for word in (count + 1 + number, 0xA0000000)]
    return calview.build(EVERGREEN | {"code": [*control, 0, 0x00200000, *[0x80000000, 0x00000C90] * count]})


def il_code(count):
    move = [0x47, 0x00040000, 0x00040001]
    return calview.build(GCN | WITH_IL | {"il": {"code": [0, 0x00030200, *move * count, 0x28]}})


def sections(count, **options):
    return elf([section(f"s{number}", **{"data": b"data"} | options) for number in range(count)], **HSA)


def segments(count):
    """Each spans all of as many sections, and the table of segments too."""
    parts = [section(f"s{number}", b"data") for number in range(count)]
    return elf(parts, [(PT_LOAD, 0, 1 << 30)] * count, **HSA)


def symbols(count):
    return with_symbols({(".data", DATA): {f"v{number}": b"data" for number in range(count)}}, **HSA)


def symbols_of_one_name(count):
    """Its length grows with their number."""
    tables = [section(".strtab", b"n" * count + b"\0", STRTAB), section(".symtab", bytes(24 * count), SYMTAB, link=1)]
    return elf(tables, **HSA)


def notes(count):
    return elf([section(".note", note(b"\x80") * count, NOTE)], **HSA)


def note_segments(count):
    one = note(b"\x80")
    places = [(PT_NOTE, BODY + number * len(one), len(one)) for number in range(count)]
    return elf([section("", one * count, kind=0)], places, **HSA)


def metadata_entries(count):
    return packed_metadata(msgpack.packb({f"k{number}": number for number in range(count)}))


def yaml_entries(count):
    return yaml_metadata("---\n" + "".join(f"k{number}: {number}\n" for number in range(count)))


def archive(count):
    member = hsa_kernels(1)
    header = b"%-48s%-10d`\n"
    return b"!<arch>\n" + b"".join(header % (b"m%d.o/" % number, len(member)) + member for number in range(count))


def bundles(count):
    one = bundle({HIP + "gfx906": hsa_kernels(1)})
    return elf([section(".hip_fatbin", (one + bytes(-len(one) % 4096)) * count, flags=DATA)], **X86)


def bundle_entries(count):
    member = hsa_kernels(1)
    return bundle({f"{HIP}gfx906:n{number}+": member for number in range(count)})


def host_tables(count, *, first=0):
    """A host file with one bundle, so many symbols from that number on, and a relocation for each."""
    rows = b"".join(struct.pack("<QQq", 8 * number, 1, number * count) for number in range(count))
    more = [section(".rela.data", rows, RELA), section(".hip_fatbin", bundle({HIP + "gfx906": hsa_kernels(1)}))]
    pointers = {f"v{number}": bytes(8) for number in range(first, first + count)}
    return with_symbols({(".data", DATA): pointers}, more, **X86)
