import random
import re

import pytest
import yaml

import calview
from calview.core.selectors import resolve
from calview.formats.model.demangling import name_tag
from calview.formats.model.kernel import Kernel
from calview.formats.model.usage import Usage
from calview.gpu.targets import parse_target
from calview.reports import kernels
from calview.reports.kernels import KernelRow, Query, kernel_rows, name_matches, rows_under
from tests.recipes import recipe
from tests.reports.planting import edited, opened
from tests.support import corpus_files, run
from tests.trees import open_data


def test_a_row_has_the_fields_of_usage():
    assert KernelRow._fields[3:-4] == Usage._fields[:-1]


@pytest.mark.parametrize("name", ["v3.hsaco", "v4.hsaco", "v5.o", "v6-wave64.hsaco", "stripped.hsaco"])
def test_counts_are_those_that_llvm_prints(name):
    note = re.search(r"^\s*---$(.*)^\.\.\.$", run("llvm-readelf-22", "--notes", recipe(name)), re.M | re.S)[1]
    keys = (".name", ".vgpr_count", ".sgpr_count", ".group_segment_fixed_size", ".wavefront_size")
    expected = [tuple(map(kernel.get, keys)) for kernel in yaml.safe_load(note)["amdhsa.kernels"]]
    assert [(r.name, r.vgprs, r.sgprs, r.lds, r.wave_size) for r in kernel_rows(opened(name).root)] == expected


@pytest.mark.parametrize("path", corpus_files("*.*"))
def test_each_row_leads_to_its_kernel(path):
    root = calview.open(path).root
    for row in rows_under(root, Query())[0][:20]:
        kernel = resolve(root, row.path)
        assert isinstance(kernel, Kernel) and kernel.usage[:-1] == row[3:-4]
        assert row.occupancy == (kernel.occupancy and kernel.occupancy.waves)


def test_a_kernel_without_metadata_comes_from_its_descriptor():
    row = kernel_rows(edited("demo:hsa", "note_header/type=99").root)[1]
    assert (row.name, row.vgprs, row.sgprs, row.lds, row.spills, row.occupancy) == ("block_sum", 8, 16, 1024, None, 8)


def test_occupancy_goes_by_what_is_allocated():
    row = kernel_rows(edited("demo:hsa", "saxpy/COMPUTE_PGM_RSRC1/VGPRS=8").root)[0]
    assert (row.vgprs, row.occupancy, row.limited_by, row.next_step) == (
        5,
        7,
        "VGPRs",
        "8 fewer allocated VGPRs gives 8 waves",
    )
    row = kernel_rows(edited("demo:hsa", "saxpy/COMPUTE_PGM_RSRC1/SGPRS=13").root)[0]
    assert (row.sgprs, row.occupancy, row.limited_by) == (10, 7, "SGPRs")


def test_the_launch_counts():
    row = kernel_rows(opened("demo:hsa").root, workgroup_size=128, dynamic_lds=15 * 1024)[1]
    assert (row.occupancy, row.limited_by) == (2, "LDS")


def test_terascale_has_no_occupancy():
    (row,) = kernel_rows(opened("demo:cal").root)
    assert (row.gpu, row.vgprs, row.occupancy, row.limited_by) == ("rv770", 3, None, None)
    assert [column.name for column in kernels.columns_in_use([row])] == ["name", "target", "vgprs", "code_size"]


def test_names_match_in_every_spelling():
    name = "_ZN5space4fillIfEEvPT_"
    assert all(name_matches(name, text) for text in ("FILL", "space::fill<float>", "5space", "f*l", name_tag(name)))
    assert not any(name_matches(name, text) for text in ("<int>", "g*l", "#"))


@pytest.mark.parametrize("cpu", ["gfx700", "gfx900", "gfx942", "gfx1100"])
def test_occupancy_of_a_compiled_file_is_what_clang_says(cpu, tmp_path):
    """Sizes of LDS are whole granules, since clang 22 does not round them."""
    chance, source = random.Random(cpu), ""
    for number in range(12):
        words = 1280 * chance.randrange(1, 5) if number % 2 else 1
        source += (
            f"__attribute__((reqd_work_group_size({chance.choice([64, 256])}, 1, 1)))"
            f" kernel void k{number}(global int *p)"
            f'{{ __asm volatile("" ::: "v{chance.randrange(120)}", "s{chance.randrange(8, 96)}");'
            f"volatile local int a[{words}]; a[p[0]] = 1; p[1] = a[p[2]]; }}\n"
        )
    clang = ("clang-22", "-target", "amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-nogpulib", "-O2", "-w", "-x", "cl", "-")
    expected = re.findall(r"; Occupancy: (\d+)", run(*clang, "-S", "-o", "-", input=source))
    run(*clang, "-c", "-o", tmp_path / "k.o", input=source)
    assert [str(row.occupancy) for row in kernel_rows(calview.open(tmp_path / "k.o").root)] == expected


def test_each_encoding_of_a_cal_image_has_its_own_gpu():
    spec = {"version": 1, "gpu": "tahiti", "stage": "compute", "vgprs": 3, "sgprs": 9, "code": [0xBF810000]}
    document = open_data(calview.build(spec | {"il": {"code": []}}))
    document.set("dictionary/0/d_machine", "Hawaii")
    assert [(row.path, row.gpu) for row in kernel_rows(document.root)] == [
        ("kernels/kernel", "gfx701"),
        ("kernels/kernel@2", "gfx600"),
    ]
    assert [row.gpu for row in rows_under(document.root, Query(device=parse_target("tahiti")))[0]] == ["gfx600"]
