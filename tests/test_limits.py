"""Beyond each limit of docs/limits.md calview says so, and the rest of the file is still read."""

import random
import struct
import tracemalloc
from contextlib import contextmanager

import msgpack
import pytest

import calview
from calview.cli.main import main
from calview.core.content import Content, Splice
from calview.core.errors import EditError, SelectorError
from calview.core.walking import find_all, walk
from calview.demo import demo_bytes
from calview.formats.code.sections import CodeSection
from calview.formats.elf.sections import SymbolTable
from calview.formats.hsa.code_object import HsaCodeObject
from calview.formats.hsa.metadata_counts import stated_counts
from calview.formats.metadata import packing
from calview.formats.model.listing import InstructionNode
from calview.formats.offload.finding import Search
from tests import large_files as large
from tests.formats.offload.containers import HIP, MAGIC, bundle, compressed
from tests.packages import kpack, offload_binary, zipped
from tests.trees import bytes_of, open_data

PT_DYNAMIC = 2


def errors_of(data):
    return [node.error for node in walk(open_data(data).root) if node.error]


def nested_bundles(depth):
    return bundle({HIP + "gfx906": nested_bundles(depth - 1)}) if depth else large.hsa_kernels(1)


def host_with_data(data):
    return large.elf([large.section(".rodata", data, flags=large.DATA)], **large.X86)


def without_section_headers(loads):
    data = large.elf([], [(PT_DYNAMIC, 0, 16), *[(large.PT_LOAD, 0, 64)] * loads], **large.HSA)
    return data[:40] + bytes(8) + data[48:]


def member_named(name):
    return b"!<arch>\n%-48s%-10d`\n%s" % (b"#1/%d" % len(name), len(name), name)


@contextmanager
def within_bytes(most):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < most
    finally:
        tracemalloc.stop()


FALSE_START = MAGIC + b"\xff" * 8
BEYOND = {
    "nested more than 8 files deep": lambda: nested_bundles(8),
    "unpacks only one level": lambda: compressed(bundle({HIP + "gfx906": compressed(nested_bundles(1))})),
    "at most 1,073,741,824 bytes": lambda: compressed(nested_bundles(1), size=1 << 31),
    "limit of 1,000 times": lambda: compressed(nested_bundles(1), size=1 << 29),
    "the limit is 4,096": lambda: MAGIC + struct.pack("<Q", 1 << 60),
    "id_size at offset 0x30 is 1,025; the limit is 1,024": lambda: bundle({"i" * 1025: b"data"}),
    "limit of 4,096 bytes": lambda: member_named(b"n" * 4098),
    "limit of 100 false starts": lambda: host_with_data(FALSE_START * 101 + large.hsa_kernels(1)),
    "257 encodings; the limit is 256": lambda: large.write_image([large.EncodingParts(26, 4, {}, b"", b"", [])] * 257),
    "limit is 16 overlapping parts": lambda: large.sections(18, place=(large.BODY, 4)),
    "the limit for listing their contents is 16": lambda: large.segments(17),
    "without section headers, the limit is 64": lambda: without_section_headers(65),
    "limit of 8 times its size": lambda: large.symbols_of_one_name(2000),
    "namesz at offset 0x40 is 1025; the limit is 1,024": lambda: large.elf(
        [large.section(".note", large.note(b"", b"o" * 1025), large.NOTE)], **large.HSA
    ),
    "entry_count of sample is 257; the limit is 256": lambda: offload_binary({f"sm_{n}": b"x" for n in range(257)}),
    "inside compressed code": lambda: compressed(bundle({HIP + "gfx906": kpack({"a#0": {"gfx906": b"data"}})})),
    "table of contents is beyond the limit": lambda: kpack({}) + bytes(32 << 20),
    "limit for a file of this size": lambda: zipped({"z": zipped({"k": b"\x7fELF" + bytes(70 << 20)})}),
    "is nested more than 64 deep": lambda: large.packed_metadata(b"\x91" * 5000 + b"\0"),
    "it is nested more than 64 deep": lambda: large.yaml_metadata("a: " + "[" * 5000 + "]" * 5000),
}


@pytest.mark.parametrize("words", BEYOND)
def test_an_error_node_names_the_limit(words):
    errors = errors_of(BEYOND[words]())
    assert any(words in error for error in errors), errors[:3]
    assert not any("bug" in error for error in errors)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nested_bundles(7),
        lambda: large.segments(16),
        lambda: large.note_segments(300),
        lambda: host_with_data(FALSE_START * 100 + large.hsa_kernels(1)),
        lambda: large.packed_metadata(b"\x91" * 64 + b"\0"),
    ],
)
def test_just_within_a_limit_there_is_no_error(make):
    assert errors_of(make()) == []


def test_overlapping_sections_beyond_the_limit_are_not_even_opened(monkeypatch):
    opened_names, section_node = [], HsaCodeObject.section_node

    def counting(elf, parent, section):
        opened_names.append(section.name)
        return section_node(elf, parent, section)

    monkeypatch.setattr(HsaCodeObject, "section_node", counting)
    assert len(errors_of(large.sections(100, place=(large.BODY, 4)))) == 99
    assert opened_names == [*(f"s{number}" for number in range(17)), ".shstrtab"]


def test_every_note_segment_is_read():
    assert len(open_data(large.note_segments(300)).root.notes) == 300


def test_notes_that_many_sections_claim_are_read_once():
    data = large.note(b"\x80") * 50
    rivals = [large.section("n", kind=large.NOTE, place=(large.BODY, len(data)))] * 50
    assert len(open_data(large.elf([large.section(".note", data, large.NOTE), *rivals], **large.HSA)).root.notes) == 50


@pytest.mark.parametrize(("size", "is_cut_short"), [(4096, False), (4097, True)])
def test_a_search_says_when_it_leaves_bytes_unread(size, is_cut_short):
    search = Search(most_bytes=4096)
    assert search.all(open_data(bytes(size)).root) == []
    assert ("limit of 4,096 bytes" in search.shortfall) == is_cut_short


def test_sizes_are_not_mended_where_encodings_were_left_out():
    document = open_data(large.encodings(257))
    with pytest.raises(EditError, match="the limit is 256"):
        document.insert("encoding0/notes/PROGINFO/0x80001041", "0x80001234=1")


def test_counts_that_the_metadata_cannot_back_take_no_memory():
    arrays = (b"\xdd" + struct.pack(">I", 50_000)) * 500 + bytes(50_000)
    kernels = b"\x81" + msgpack.packb("amdhsa.kernels") + b"\x91\x81\xa1k" + arrays
    with within_bytes(4 << 20):
        assert packing.load(arrays) is None
        assert stated_counts([kernels]) == {}


def test_a_long_array_that_is_really_there_is_read():
    document = {"amdhsa.kernels": [{"list": [1] * 5000}] + [{}] * 5000}
    data = msgpack.packb(document)
    assert packing.load(data) == document
    assert errors_of(large.packed_metadata(data)) == []


def views_of_views(depth):
    name = "__CLANG_OFFLOAD_BUNDLE__" + HIP + "gfx906"
    inner = views_of_views(depth - 1) if depth else b"data"
    return large.elf([large.section(name, inner)], [(large.PT_LOAD, 0, 1 << 20)] * 8, **large.X86)


def test_a_selector_ends_where_views_lead_to_views():
    with pytest.raises(SelectorError, match="Nothing matches"):
        open_data(views_of_views(7)).select("/program_headers/0/contents/no_such_name")


def test_a_dump_ends_where_views_lead_to_views(tmp_path, capsys):
    (tmp_path / "file").write_bytes(views_of_views(7))
    assert main(["dump", str(tmp_path / "file"), "/program_headers/0/contents"]) == 0
    assert "24 segments overlap" in capsys.readouterr().out


def test_thousands_of_edits_share_their_pieces():
    generator, model = random.Random(1), bytearray(30_000)
    states = [Content(bytes(model))]
    with within_bytes(20 << 20):
        for _ in range(2000):
            offset, size, data = generator.randrange(len(model) - 9), generator.randrange(9), generator.randbytes(4)
            states.append(states[-1].spliced([Splice(offset, size, data)]))
            model[offset : offset + size] = data
    assert b"".join(states[-1].chunks(chunk=97)) == states[-1].read(0, len(model) + 1) == model


def test_hundreds_of_edits_are_undone_one_by_one():
    document = open_data(data := large.gcn_code(300))
    for number in range(300):
        document.set(f".text/@{4 * number}:1", "c1")
    assert document.node(".text").data[:1200:4] == b"\xc1" * 300
    assert sum(1 for _ in iter(document.undo, ())) == 300
    assert bytes_of(document) == data


@pytest.mark.parametrize("make", [lambda: demo_bytes("demo:hsa"), lambda: calview.build(large.GCN | large.WITH_IL)])
def test_symbols_and_code_are_passed_over_only_for_words_that_they_lack(make):
    tables = [node for node in walk(open_data(make()).root) if isinstance(node, SymbolTable | CodeSection)]
    assert tables
    for table in tables:
        shown = (node for node in walk(table) if node is not table)
        texts = (
            text for node in shown if not node.nearest(InstructionNode) for text in (node.name, *node.searched_texts())
        )
        names = (name for node in find_all(table, InstructionNode) for name in (*node.aliases, *node.text.split()))
        assert [word for word in " ".join({*texts, *names}).lower().split() if not table.may_hold(word)] == []
        assert not table.may_hold("no_such_kernel")
