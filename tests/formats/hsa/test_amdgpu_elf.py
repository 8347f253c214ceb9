"""What holds for every kind of AMDGPU code object, on real files and on those that LLVM makes."""

import random

import pytest

from calview.core.errors import CalviewError
from calview.core.node import INTERNAL_ERROR
from calview.formats.model.listing import Code
from tests.formats.hsa.inspecting import code_object_of, errors_in, opened, sample, structure
from tests.trees import bytes_of, open_data

FILES = {
    "v2.o": ("HSA V2", "gfx803", 2),
    "v2.hsaco": ("HSA V2", "gfx803", 2),
    "v2-bonaire.hsaco": ("HSA V2", "gfx704", 2),
    "v3.o": ("HSA V3", "gfx906:sramecc+:xnack+", 2),
    "v4.hsaco": ("HSA V4", "gfx90a:xnack-", 2),
    "v5.hsaco": ("HSA V5", "gfx1100", 2),
    "v6.o": ("HSA V6", "gfx1201", 2),
    "v6-generic.hsaco": ("HSA V6", "gfx11-generic", 2),
    "v6-wave64.hsaco": ("HSA V6", "gfx1030", 2),
    "v6-preload.hsaco": ("HSA V6", "gfx942", 2),
    "two-notes.hsaco": ("HSA V6", "gfx1201", 3),
    "build-id.hsaco": ("HSA V6", "gfx1201", 2),
    "stripped.hsaco": ("HSA V6", "gfx1201", 2),
    "pal-registers.elf": ("PAL", "gfx1030", 3),
    "pal-legacy.elf": ("PAL", "gfx900:xnack+", 3),
    "pal-3.elf": ("PAL", "gfx1100", 3),
    "pal-clash-gfx900.elf": ("PAL", "gfx900:xnack+", 1),
    "pal-clash-gfx1010.elf": ("PAL", "gfx1010:xnack+", 1),
    "mesa-gfx900.elf": ("Mesa3D", "gfx900:xnack+", 3),
    "mesa-kernel.elf": ("Mesa3D", "gfx600", 1),
    "noos-kernel.elf": ("Mesa3D", "gfx600", 1),
    "mesa-cypress.elf": ("Mesa3D", "cypress", 1),
    "noos-rv770.elf": ("Mesa3D", "rv770", 1),
    "v1-gfx700-blit.hsaco": ("HSA V1", "gfx700", 10),
    "v2-gfx700-kmeans.hsaco": ("HSA V2", "gfx700", 1),
    "v2-gfx803-aes.hsaco": ("HSA V2", "gfx803", 1),
    "v2-gfx803-fmac.o": ("HSA V2", "gfx803", 1),
    "v2-gfx803-two-units.so": ("HSA V2", "gfx803", 2),
    "v2-gfx803-winograd-note7.so": ("HSA V2", "gfx803", 1),
    "v2-gfx900-convolution-note8.hsaco": ("HSA V2", "gfx900:xnack-", 1),
    "v2-gfx906-winograd.so": ("HSA V2", "gfx906:sramecc-:xnack-", 1),
    "v3-gfx803-two-units.so": ("HSA V3", "gfx803", 2),
    "v4-gfx700-readwrite.hsaco": ("HSA V4", "gfx700", 1),
    "v5-gfx940-binary-search.hsaco": ("HSA V5", "gfx940", 3),
    "v6-gfx1250-dq-convert.co": ("HSA V6", "gfx1250", 1),
    "pal-kv-bonaire-2017.elf": ("PAL", "gfx700", 1),
    "pal-kv-iceland-2018.elf": ("PAL", "gfx802", 1),
    "pal-kv-gfx600-2019.elf": ("PAL", "gfx600", 1),
    "pal-note13-gfx909.elf": ("PAL", "gfx909:xnack-", 1),
    "pal-2.3-gfx1010.elf": ("PAL", "gfx1010:xnack-", 1),
    "pal-3.6-gfx1200.elf": ("PAL", "gfx1200", 1),
    "pal-llpc-gfx1010.elf": ("PAL", "gfx1010:xnack-", 1),
    "amdcl2-bonaire-64-hsa-layout-multikernel.bin": ("amdcl2 container", "gfx704", 1),
    "amdcl2-bonaire-64-old-layout-alltypes.bin": ("amdcl2 container", "gfx704", 1),
    "amdcl2-bonaire-64-old-layout-multikernel.bin": ("amdcl2 container", "gfx704", 1),
    "amdcl2-ellesmere-64-ethash.bin": ("amdcl2 container", "gfx803", 2),
    "amdcl2-gfx900-64-ethash.bin": ("amdcl2 container", "gfx900:xnack-", 2),
    "tool-clrx-amdcl2-bonaire-32-locals.bin": ("amdcl2 container", "gfx704", 3),
    "mesa-clover-dct.bin": ("Gallium container", "None", 1),
    "tool-gallium-elf64-vectoradd.clo": ("Gallium container", "None", 1),
}
ONE_OF_EACH = [
    "v2.hsaco",
    "v5.hsaco",
    "pal-registers.elf",
    "pal-legacy.elf",
    "pal-3.elf",
    "mesa-kernel.elf",
    "mesa-cypress.elf",
    "v2-gfx900-convolution-note8.hsaco",
    "amdcl2-bonaire-64-old-layout-alltypes.bin",
    "tool-clrx-amdcl2-bonaire-32-locals.bin",
    "tool-gallium-elf64-vectoradd.clo",
]


@pytest.mark.parametrize("name", FILES)
def test_a_file_opens_as_one_code_object_for_its_gpu(name):
    document = opened(name)
    code_object = code_object_of(document)
    assert (code_object.format, str(code_object.target), len(code_object.usages())) == FILES[name]
    assert errors_in(document.root) == []
    assert [kernel.usage for kernel in document.node("kernels").children] == code_object.usages()


@pytest.mark.parametrize("name", FILES)
def test_the_children_of_each_part_own_each_of_its_bytes_once(name):
    for node in structure(opened(name).root):
        if not (node.is_leaf or node.is_view or node.is_bulk or hasattr(node, "word")):
            owners = [child for child in node.children if not child.is_view]
            assert [node.offset, *(child.end for child in owners)] == [*(child.offset for child in owners), node.end]


@pytest.mark.parametrize("name", [name for name in FILES if name != "pal-legacy.elf"])
def test_each_kernel_links_to_a_listing_that_ends_a_program(name):
    document = opened(name, gpu="tahiti" if FILES[name][1] == "None" else None)
    for kernel in document.node("kernels").children:
        code = kernel.parts()["code"]
        assert isinstance(code, Code)
        assert code.kernel_name == kernel.name
        if code.size < 1024 and not code.gpu.is_terascale and kernel.name not in ("vert", "frag"):
            assert next(code.lines()).known
            assert "s_endpgm" in [line.text.strip() for line in code.lines()]


@pytest.mark.parametrize("name", FILES)
def test_what_a_kernel_uses_can_be_set_and_reads_back(name):
    document = opened(name, gpu="tahiti" if FILES[name][1] == "None" else None)
    kernel = document.node("kernels").children[-1]
    for resource, amount in {"vgprs": 72, "sgprs": 96, "lds": 20480, "scratch": 320}.items():
        if kernel.child(resource) and kernel.child(resource).stored_in():
            document.set(f"{kernel.path}/{resource}", amount)
            assert getattr(code_object_of(document).usages()[-1], resource) == amount
    usage = code_object_of(document).usages()[-1]
    assert usage.vgprs_allocated in (None, 72, 80)
    assert errors_in(document.root) == []


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_damage_gives_error_nodes_and_never_a_crash(name):
    whole, choose = sample(name).read_bytes(), random.Random(name)
    places = [node.offset for node in structure(open_data(whole).root) if node.size and node.is_leaf]
    for attempt in range(12):
        data = bytearray(whole if attempt % 4 else whole[: choose.randrange(len(whole))])
        for place in choose.sample(places, 6):
            data[place : place + 1] = bytes([choose.choice([0, 1, 0x7F, 0xFF])]) * (place < len(data))
        document = open_data(data)
        for node in structure(document.root):
            assert INTERNAL_ERROR not in f"{node.error} {node.summary} {node.text}"
        assert isinstance(document.root.notice, str)
        try:
            usages = getattr(document.root, "usages", list)()
        except CalviewError:
            continue
        assert all(isinstance(usage.name, str) for usage in usages)
        assert bytes_of(document) == data
