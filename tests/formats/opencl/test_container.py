import io
import struct

import pytest
from elftools.elf.elffile import ELFFile

import calview
from calview.api import notice_of
from tests.containers import opencl_container
from tests.formats.cal.images import CONTAINERS, images_by_pyelftools
from tests.reports.planting import findings
from tests.support import corpus_file, corpus_files
from tests.trees import bytes_of, open_data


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


def declared_lds(document, kernel):
    symbols = symbols_by_pyelftools(bytes_of(document))
    line = symbols[f"__OpenCL_{kernel}_metadata"].split(b";memory:hwlocal:")[1].split()[0]
    return struct.unpack_from("<I", symbols[f"__OpenCL_{kernel}_header"], 12)[0], int(line)


@pytest.mark.parametrize("is_gcn", [True, False])
def test_setting_lds_also_sets_what_the_runtime_asks_for(is_gcn):
    document = open_data(opencl_container(is_gcn=is_gcn))
    original, other = bytes_of(document), declared_lds(document, "second")
    document.set("first/lds", 12345)
    assert declared_lds(document, "first") == (12345, 12345) and declared_lds(document, "second") == other
    assert document.get("first/lds") == (12544 if is_gcn else 12348)
    assert findings(document) == []
    document.undo()
    assert bytes_of(document) == original


def test_with_a_local_argument_the_declared_lds_is_no_copy_of_the_allocation():
    document = open_data(opencl_container(arguments=";pointer:tile:float:1:1:0:hl:1:4:RW:0:0\n"))
    declared = declared_lds(document, "first")
    document.set("first/lds", 32768)
    assert declared_lds(document, "first") == declared and findings(document) == []


@pytest.mark.parametrize("copy", ["header/hwLocalSize", "metadata/hwlocal"])
def test_a_declared_lds_that_differs_is_found_and_mended(copy):
    document = open_data(opencl_container())
    document.set(f"kernels/first/{copy}", 20000)
    (finding,) = findings(document)
    assert (finding.severity, finding.rule) == ("warning", "copies")
    for path, value in finding.mend:
        document.set(path, value)
    assert findings(document) == []


@pytest.mark.parametrize(
    ("name", "kernel", "declared"),
    [("oland-64-drv2442-ethash", "search", 1000), ("pitcairn-32-drv1702-structkernel", "*", 128)],
)
def test_private_sizes_follow_scratch_only_if_they_agreed_with_it(name, kernel, declared):
    document = calview.open(corpus_file(f"ocl12-{name}.bin"))
    document.set(f"kernels/{kernel}/scratch", 1000)
    copies = ("header/privateSize", "header/hwPrivateSize", "metadata/uavprivate")
    assert [int(document.get(f"kernels/{kernel}/{copy}")) for copy in copies] == [declared] * 3
