import io

import pytest
from elftools.elf.elffile import ELFFile

from tests.formats.hsa.inspecting import errors_in, opened, register_rows
from tests.trees import bytes_of, open_data

OLD, NEW = "amdcl2-bonaire-64-old-layout-multikernel.bin", "amdcl2-bonaire-64-hsa-layout-multikernel.bin"


def sections_of(data):
    return {section.name: section.data() for section in ELFFile(io.BytesIO(data)).iter_sections()}


def around(inner, flags):
    """An amdcl2 container whose `.text` is `inner`, made from an object file of LLVM's."""
    document = opened("noos-kernel.elf")
    data = bytes_of(document)
    for field, value in {"sh_offset": len(data), "sh_size": len(inner)}.items():
        document.set(f"section_headers/.text/{field}", value)
    document.set("e_flags", flags)
    document.set("e_machine", 0xAF5B)
    return open_data(bytes_of(document) + inner)


@pytest.mark.parametrize(
    ("flags", "version", "label"),
    [
        (6, (7, 0, 0), "Bonaire (gfx704)"),
        (3, (7, 0, 0), "Kalindi (gfx703)"),
        (9, (8, 0, 0), "Tonga (gfx802)"),
        (12, (8, 0, 1), "gfx801"),
        (12, (8, 0, 4), "gfx803"),
        (6, (9, 0, 0), "gfx900"),
    ],
)
def test_the_isa_note_names_the_gpu_and_steady_flags_only_narrow_it(flags, version, label):
    inner = opened("v2.o")
    for selector, value in zip(("e_flags", "major", "minor", "stepping"), (0, *version), strict=True):
        inner.set(selector, value)
    document = around(bytes_of(inner), flags)
    assert label in document.root.gpu.label
    assert {row["gpu"] for row in register_rows(document)} == {document.root.gpu.name}
    assert document.root.usages() == inner.root.usages()


def test_unsteady_flags_alone_do_not_settle_the_gpu():
    root = around(bytes(64), 16).root
    assert root.gpu is None
    assert "different GPU in each driver" in root.notice


def test_both_layouts_of_one_program_say_the_same():
    old, new = opened(OLD), opened(NEW)
    assert old.root.usages()[0]._replace(code_size=0) == new.root.usages()[0]._replace(code_size=0)
    for document in (old, new):
        assert document.get("Piper/metadata/argument0.name") == "_.global_offset_0"
        assert document.get("Piper/metadata/argument0.type") == "size_t"


def test_the_old_layouts_stub_repeats_the_amounts_and_follows_them():
    document = opened(OLD)
    fields = ("vgprsNum", "vgprsNum2", "vgprsNum3", "sgprsNumAll", "sgprsNumAll2", "sgprsNum", "localSize")
    assert [document.get(f"stub/{field}") for field in fields] == [19, 19, 19, 28, 28, 26, 4096]
    for resource, amount in {"vgprs": 50, "sgprs": 40, "lds": 100}.items():
        document.set(f"Piper/{resource}", amount)
    assert [document.get(f"stub/{field}") for field in fields] == [50, 50, 50, 40, 40, 38, 100]


def test_a_note_that_grows_in_the_inner_file_mends_the_outer_one():
    document = opened(NEW)
    before = sections_of(bytes_of(document))
    document.set("NT_AMD_HSA_PRODUCER/payload", bytes(400))
    after = sections_of(bytes_of(document))
    assert after | {".text": b""} == before | {".text": b""}
    assert len(sections_of(after[".text"])[".note"]) == len(sections_of(before[".text"])[".note"]) + 392
    assert errors_in(document.root) == []
