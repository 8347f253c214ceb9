import io

import pytest
from elftools.elf.elffile import ELFFile

import calview
from calview.api import notice_of
from tests.formats.cal.images import CONTAINERS, images_by_pyelftools
from tests.support import corpus_file, corpus_files
from tests.trees import bytes_of


def symbols_by_pyelftools(data):
    elf = ELFFile(io.BytesIO(data))
    symbols = (symbol for symbol in elf.get_section_by_name(".symtab").iter_symbols() if symbol["st_size"])
    return {s.name: elf.get_section(s["st_shndx"]).data()[s["st_value"] :][: s["st_size"]] for s in symbols}


@pytest.mark.parametrize("path", corpus_files(*CONTAINERS))
def test_each_kernel_has_its_image_header_and_metadata(path):
    symbols = symbols_by_pyelftools(path.read_bytes())
    kernels = calview.open(path).select("kernels/*")
    assert len(kernels) == len(images_by_pyelftools(path.read_bytes()))
    for kernel in kernels:
        for part, role in {"image": "kernel", "header": "header", "metadata": "metadata"}.items():
            assert kernel.child(part).owner.data == symbols[f"__OpenCL_{kernel.name}_{role}"]


def test_a_longer_metadata_line_moves_everything_after_it():
    document = calview.open(corpus_file("ocl12-cypress-32-drv923-matmul.bin"))
    original, kernel = bytes_of(document), document.select("kernels/*")[0].name
    expected = symbols_by_pyelftools(original)
    name = f"__OpenCL_{kernel}_metadata"
    expected[name] = expected[name].replace(b";device:cypress", b";device:cypress-pro")
    document.set(f"kernels/{kernel}/metadata/device", "cypress-pro")
    assert symbols_by_pyelftools(bytes_of(document)) == expected
    document.set(f"kernels/{kernel}/metadata/device", "cypress")
    assert bytes_of(document) == original


def test_a_cpu_container_has_no_kernels():
    document = calview.open(corpus_file("ocl12-cpu-x86-vectoradd.bin"))
    assert "CPU" in notice_of(document)
    assert document.root.child("kernels") is None
