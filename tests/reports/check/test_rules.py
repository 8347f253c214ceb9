"""Each rule finds a planted fault, leads to its field, and offers a mend that settles it."""

import random

import pytest

import calview
from calview.core.selectors import resolve
from calview.gpu.names import Names
from calview.reports.check import CodeBudget, check_document, check_in_shares
from tests.recipes import NAMES, recipe
from tests.reports.planting import edited, findings, opened
from tests.support import corpus_file, corpus_files, run, system_library
from tests.trees import bytes_of, open_data

RSRC1, RSRC2, RSRC3 = (f"saxpy/COMPUTE_PGM_RSRC{number}" for number in (1, 2, 3))
ENTRY = "saxpy/kernel_code_entry_byte_offset"

# The file, the fault, and the finding's rule, severity and field.
MENDABLE = [
    ("demo:hsa", "saxpy/group_segment_fixed_size=64", "copies", "error", ".group_segment_fixed_size"),
    ("demo:hsa", "saxpy/.private_segment_fixed_size=16", "copies", "error", ".private_segment_fixed_size"),
    ("demo:hsa", "saxpy/.vgpr_count=9", "copies", "error", "VGPRS"),
    ("demo:hsa", "saxpy/.sgpr_count=40", "copies", "error", "SGPRS"),
    ("demo:hsa", "saxpy/kernarg_size=8", "copies", "warning", ".kernarg_segment_size"),
    ("demo:hsa", "saxpy/.wavefront_size=32", "copies", "error", ".wavefront_size"),
    ("demo:hsa", "saxpy/USES_DYNAMIC_STACK=1", "copies", "warning", ".uses_dynamic_stack"),
    ("v5.hsaco", "fill/ENABLE_WAVEFRONT_SIZE32=0", "copies", "error", ".wavefront_size"),
    ("v5.hsaco", "fill/WGP_MODE=0", "copies", "warning", ".workgroup_processor_mode"),
    ("v2.hsaco", "bump/GroupSegmentFixedSize=8", "copies", "error", "GroupSegmentFixedSize"),
    ("v2.hsaco", "fill/workitem_vgpr_count=30", "copies", "error", "VGPRS"),
    ("v2.hsaco", "fill/WavefrontSize=32", "copies", "error", "WavefrontSize"),
    ("pal-registers.elf", ".cs/.vgpr_count=100", "copies", "error", "VGPRS"),
    ("demo:unknown", "0x80001045=4", "copies", "error", "0"),
    ("demo:unknown", "0x80000082=4096", "copies", "error", "LDS_SIZE"),
    ("demo:unknown", "0x80001843=0x5", "copies", "warning", "AMU_ABI_RAT_OP_IS_USED"),
    ("demo:hsa", "saxpy/.agpr_count=8", "agprs", "error", "VGPRS"),
    ("demo:hsa", f"{RSRC3}/ACCUM_OFFSET=9", "agprs", "warning", "ACCUM_OFFSET"),
    ("demo:hsa", f"{RSRC2}/USER_SGPR=2", "user-sgprs", "error", "USER_SGPR"),
    ("v6-preload.hsaco", "fill/LENGTH=9", "user-sgprs", "error", "USER_SGPR"),
    ("v2.hsaco", "fill/USER_SGPR=1", "user-sgprs", "error", "USER_SGPR"),
    ("demo:unknown", "USER_SGPR=1", "user-sgprs", "error", "USER_SGPR"),
    ("demo:hsa", f"{ENTRY}+=4", "entry-point", "error", "kernel_code_entry_byte_offset"),
    ("demo:hsa", f"{ENTRY}+=65536", "entry-point", "error", "kernel_code_entry_byte_offset"),
    ("demo:hsa", f"{ENTRY}+=256", "entry-point", "warning", "kernel_code_entry_byte_offset"),
    ("v2.hsaco", "bump/kernel_code_entry_byte_offset=260", "entry-point", "error", "kernel_code_entry_byte_offset"),
    ("v2.hsaco", "bump/kernel_code_entry_byte_offset=65536", "entry-point", "error", "kernel_code_entry_byte_offset"),
    ("demo:hsa", "saxpy/reserved0=01000000", "reserved", "warning", "reserved0"),
    ("demo:hsa", f"{RSRC1}/bits_31_27=1", "reserved", "warning", "bits_31_27"),
    ("demo:hsa", f"{RSRC2}/LDS_SIZE=1", "reserved", "warning", "LDS_SIZE"),
    ("v3.hsaco", "fill/COMPUTE_PGM_RSRC3=4", "reserved", "warning", "COMPUTE_PGM_RSRC3"),
    ("demo:hsa", "amdhsa.target=amdgcn-amd-amdhsa--gfx908", "target", "error", "amdhsa.target"),
    ("demo:hsa", "e_flags/xnack=on", "target", "error", "amdhsa.target"),
    ("demo:hsa", "e_flags/xnack=any", "target", "warning", "amdhsa.target"),
    ("plain.hipfb", "entry2/id=hipv4-amdgcn-amd-amdhsa--gfx1101", "target", "error", "id"),
    ("v2.hsaco", "NT_AMD_HSA_ISA_VERSION/major=7", "target", "error", "stepping"),
    ("ccob3.hipfb", "header/hash=0000000000000000", "bundle-hash", "error", "hash"),
    ("demo:hsa", "saxpy/code/0x0008/VDST=v20", "code", "error", "0x0008"),
    ("demo:hsa", "saxpy/code/0x0008/SRC0=s50", "code", "error", "0x0008"),
    ("demo:hsa", "amdhsa.target=amdgcn-amd-amdhsa--gfx90z", "target", "error", "amdhsa.target"),
    ("demo:hsa", "amdhsa.target=garbage", "target", "warning", "amdhsa.target"),
    ("demo:hsa", "e_flags/processor=0x7f", "target", "warning", "e_flags"),
    ("plain.hipfb", "entry2/id=hipv4-amdgcn-amd-amdhsa--gfx1109", "target", "error", "id"),
    ("v5.o", ".rela.rodata/1/r_addend+=4", "entry-point", "error", "r_addend"),
    ("v5.o", ".rela.rodata/1/r_addend+=65536", "entry-point", "error", "r_addend"),
    ("v5.o", ".rela.rodata/0/r_addend+=256", "entry-point", "warning", "r_addend"),
    ("demo:hsa", "EI_OSABI=65", "header", "error", "EI_OSABI"),
    ("demo:hsa", "EI_OSABI=0", "header", "error", "EI_OSABI"),
    ("v2.hsaco", "EI_OSABI=66", "header", "error", "EI_OSABI"),
    ("pal-registers.elf", "EI_OSABI=64", "header", "error", "EI_OSABI"),
    ("v2.hsaco", "EI_ABIVERSION=1", "header", "error", "EI_ABIVERSION"),
    ("v5.hsaco", "EI_ABIVERSION=V4", "header", "warning", "EI_ABIVERSION"),
    ("v5.hsaco", "e_flags/xnack=on", "header", "error", "xnack"),
    ("v5.hsaco", "e_flags/sramecc=off", "header", "error", "sramecc"),
    ("v6-generic.hsaco", "generic_version=0", "header", "error", "generic_version"),
    ("v6-generic.hsaco", "EI_ABIVERSION=V5", "header", "error", "EI_ABIVERSION"),
    ("v5.hsaco", "amdhsa.target=amdgcn-amd-amdhsa--gfx1100:xnack+", "target", "error", "amdhsa.target"),
    ("plain.hipfb", "entry2/id=hipv4-amdgcn-amd-amdhsa--gfx1100:xnack-", "target", "error", "id"),
    ("v6.hsaco", "amdhsa.target=amdgpu12.00-amd-amdhsa-unknown-gfx1201", "target", "error", "amdhsa.target"),
    ("demo:hsa", "program_headers/2/p_memsz=4", "segment", "error", "p_memsz"),
    ("demo:hsa", "saxpy/.symbol=saxpy", "symbol", "error", ".symbol"),
    ("demo:hsa", "saxpy/.symbol=block_sum.kd", "symbol", "error", ".symbol"),
    ("demo:hsa", ".symtab/saxpy.kd/st_info=0x10", "symbol", "error", "st_info"),
    ("demo:hsa", ".dynsym/saxpy.kd/st_info=0x12", "symbol", "warning", "st_info"),
    ("demo:unknown", "0x80001004=1", "user-data", "warning", "AMU_ABI_USER_ELEMENTS_0_DWORD3"),
]
BEYOND_MENDING = [
    ("demo:hsa", "saxpy/private_segment_fixed_size=200000", "hardware-limit", "error", "private_segment_fixed_size"),
    ("demo:hsa", "saxpy/group_segment_fixed_size=65540", "hardware-limit", "error", "group_segment_fixed_size"),
    ("v5.hsaco", "fill/COMPUTE_PGM_RSRC1/VGPRS=40", "hardware-limit", "error", "VGPRS"),
    ("demo:cal", "NUM_GPRS=200", "hardware-limit", "error", "NUM_GPRS"),
    ("demo:unknown", "0x80001041=300", "hardware-limit", "error", "AMU_ABI_SI_NUM_VGPRS"),
    ("v5.hsaco", "fill/.max_flat_workgroup_size=2048", "hardware-limit", "warning", ".max_flat_workgroup_size"),
    ("demo:hsa", "saxpy/.symbol=other.kd", "symbol", "error", ".symbol"),
    ("demo:hsa", "program_headers/2/p_filesz=100000", "damage", "error", "p_filesz"),
    ("demo:hsa", "note_header/descsz=100000", "damage", "error", "NT_AMDGPU_METADATA"),
    ("demo:cal", "0x0000/ADDR=0", "damage", "error", "damage"),
    ("demo:hsa", "EI_ABIVERSION=9", "header", "error", "EI_ABIVERSION"),
    ("demo:hsa", "EI_ABIVERSION=0", "header", "error", "EI_ABIVERSION"),
    ("demo:hsa", "EI_ABIVERSION=1", "header", "error", "EI_ABIVERSION"),
    ("mesa-gfx900.elf", "EI_OSABI=3", "header", "error", "EI_OSABI"),
    ("v2.hsaco", "NT_AMD_HSA_ISA_VERSION/major=12", "header", "error", "EI_ABIVERSION"),
    ("v3.hsaco", "e_flags/processor=0x27", "header", "error", "processor"),
    ("demo:hsa", "program_headers/2/p_filesz=256", "segment", "error", "p_filesz"),
    ("demo:hsa", "program_headers/2/p_offset+=4", "segment", "error", "p_offset"),
    ("demo:hsa", "program_headers/2/p_type=0", "segment", "error", "program_headers"),
    ("demo:hsa", "program_headers/3/p_vaddr=0", "segment", "error", "p_vaddr"),
    ("demo:hsa", ".symtab/saxpy.kd/st_info=1", "symbol", "error", "st_info"),
    ("demo:hsa", "saxpy/.args/0/.value_kind=global_bufer", "metadata", "error", ".value_kind"),
    ("demo:hsa", "saxpy/.args/0/.address_space=far", "metadata", "warning", ".address_space"),
    ("demo:hsa", "saxpy/.args/0/.offset=4096", "metadata", "error", ".offset"),
    ("v2.hsaco", "fill/Args/0/ValueKind=Buffer", "metadata", "error", "ValueKind"),
    ("demo:unknown", "0x80001007=3", "user-data", "error", "AMU_ABI_USER_ELEMENTS_1_DWORD2"),
    ("demo:unknown", "0x80001005=IMM_UAV", "user-data", "error", "AMU_ABI_USER_ELEMENTS_1_DWORD1"),
    ("demo:unknown", "USER_ELEMENT_COUNT=3", "user-data", "error", "AMU_ABI_USER_ELEMENT_COUNT"),
]


def planted(name, fault, rule, severity, field):
    document = edited(name, fault)
    found = [one for one in findings(document) if (one.rule, one.severity) == (rule, severity)]
    assert found, findings(document)
    assert resolve(document.root, found[0].path).name == field
    return document, found[0]


@pytest.mark.parametrize("case", MENDABLE, ids=lambda case: f"{case[0]} {case[1]}")
def test_a_fault_is_found_and_mended(case):
    document, finding = planted(*case)
    assert finding.mend
    for path, value in finding.mend:
        document.set(path, value)
    assert not [one for one in findings(document) if one.rule == finding.rule]


@pytest.mark.parametrize("case", BEYOND_MENDING, ids=lambda case: f"{case[0]} {case[1]}")
def test_a_fault_is_found(case):
    assert planted(*case)[1].message.endswith(".")


def test_rules_hold_whatever_things_are_called(tmp_path):
    path = edited("demo:unknown", "USER_SGPR=1").save(tmp_path / "faulty")
    document = calview.open(path, names=Names(builtin=False))
    (finding,) = findings(document)
    document.set(*finding.mend[0])
    assert bytes_of(document) == bytes_of(opened("demo:unknown"))


@pytest.mark.parametrize("fault", ["NUM_GPRS=30", "0x80000084=9", "SQ_LDS_ALLOC/SIZE=8"])
def test_what_an_evergreen_image_says_twice(fault):
    document = calview.open(corpus_file("cal-extracted-cypress-vectoradd.elf"))
    assert findings(calview.open(document.path, names=Names(builtin=False))) == []
    document.set(*fault.split("="))
    (finding,) = findings(document)
    document.set(*finding.mend[0])
    assert finding.rule == "copies" and findings(document) == []


def test_a_key_with_two_values():
    document = opened("demo:unknown")
    document.insert("0x80002000", "0x80002000=1")
    assert [one.message.split(" has ")[0] for one in findings(document)] == ["Key 0x80002000"]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("demo:hsa", "saxpy/kernarg_size=0"),
        ("demo:hsa", f"{RSRC1}/VGPRS=20"),
        ("demo:hsa", f"{RSRC1}/SGPRS=9"),
        ("v5.hsaco", "fill/COMPUTE_PGM_RSRC1/SGPRS=4"),
        ("v2.hsaco", "bump/GroupSegmentFixedSize=0"),
        ("v2.hsaco", "bump/workitem_vgpr_count=0"),
    ],
)
def test_what_real_files_do_is_no_finding(name, change):
    assert findings(edited(name, change)) == []


@pytest.mark.parametrize("name", ["demo:hsa", "demo:unknown", "v2.hsaco", "v6.o", "pal-registers.elf", "ccob3.hipfb"])
@pytest.mark.parametrize("change", ["vgprs=100", "sgprs=70", "lds=5000", "scratch=100"])
def test_linked_edits_leave_no_finding(name, change):
    document = opened(name)
    resource, amount = change.split("=")
    kernel = document.select("kernels/*")[-1]
    document.set(f"{kernel.path}/{resource}", amount)
    assert findings(document) == []


@pytest.mark.parametrize("name", NAMES)
def test_what_llvm_writes_is_sound(name):
    assert [one for one in findings(calview.open(recipe(name))) if one.severity != "note"] == []


@pytest.mark.parametrize("path", corpus_files("*.*"))
def test_only_the_broken_corpus_files_have_findings(path):
    rules = {one.rule for one in check_document(calview.open(path).root, CodeBudget(100_000)) if one}
    # The two units call printf's __printf_alloc, which llvm-nm -uD confirms that they lack.
    # Multi2Sim's compiler writes no waits at all, and cellfft overwrites registers that it has prefetched into.
    expected = {"cellfft": {"damage", "symbol", "missing-wait"}, "two-units": {"relocation"}, "m2c": {"missing-wait"}}
    assert rules == next((found for name, found in expected.items() if name in path.name), set())


def test_a_library_is_sound_in_all_its_code(cli):
    library = system_library("librocrand.so.1")
    assert cli("check", library, "--all-code") == (0, f"No problems in {library}.\n", "")


@pytest.mark.parametrize("name", ["demo:hsa", "demo:cal", "plain.hipfb", "ccob3.hipfb", "libhip.so"])
def test_a_truncated_file_has_an_error(name):
    data = bytes_of(opened(name))
    for size in (70, len(data) // 2, len(data) - 1):
        root = open_data(data[:size]).root
        found = list(check_in_shares(root, CodeBudget()))
        assert any(one.severity == "error" for one in found)
        assert set(found) == set(filter(None, check_document(root)))


@pytest.mark.parametrize("name", ["demo:hsa", "demo:unknown", "v2.hsaco", "pal-registers.elf", "mesa-kernel.elf"])
def test_no_rule_fails_on_random_damage(name):
    data, chance = bytes_of(opened(name)), random.Random(name)
    for _ in range(40):
        damaged = bytearray(data)
        for _ in range(6):
            damaged[chance.randrange(len(data))] = chance.randrange(256)
        document = open_data(damaged)
        for finding in findings(document):
            assert finding.rule != "internal" and resolve(document.root, finding.path), finding


def test_too_small_an_allocation_is_not_blamed_on_accum_offset():
    (finding,) = findings(edited("demo:hsa", "saxpy/vgprs=109", "saxpy/COMPUTE_PGM_RSRC1/VGPRS=4"))
    assert (finding.rule, finding.mend[0][1]) == ("copies", "13")


def test_scratch_that_is_not_enabled():
    document = edited("demo:hsa", "saxpy/scratch=64")
    assert document.get("saxpy/SCRATCH_EN") == 1
    document.set("saxpy/SCRATCH_EN", 0)
    (finding,) = findings(document)
    assert (finding.severity, finding.mend) == ("warning", ((finding.path, "1"),))
    assert bytes_of(edited("demo:hsa", "saxpy/scratch=64", "saxpy/scratch=0")) == bytes_of(opened("demo:hsa"))


def test_a_dynamic_stack_keeps_scratch_enabled():
    document = edited("demo:hsa", "saxpy/scratch=64", "saxpy/USES_DYNAMIC_STACK=1", "saxpy/scratch=0")
    assert document.get("saxpy/SCRATCH_EN") == 1


def test_a_required_work_group_above_the_largest():
    largest = opened("demo:hsa").get("saxpy/.max_flat_workgroup_size")
    (finding,) = findings(edited("demo:hsa", "saxpy/.max_flat_workgroup_size=32"))
    assert finding.mend == ((finding.path, str(largest)),)


def test_a_processor_that_is_unknown_everywhere_is_no_finding():
    assert findings(edited("demo:hsa", "e_flags/processor=0x7f", "amdhsa.target=amdgcn-amd-amdhsa--gfx9999")) == []


def test_fewer_vgprs_that_put_agprs_over_those_in_use(tmp_path):
    source = 'kernel void k() { __asm__ volatile("v_accvgpr_write_b32 a63, v10" ::: "v10", "a63"); }'
    flags = ("-x", "cl", "-O2", "-nogpulib", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a")
    run("clang-22", *flags, "-", "-o", tmp_path / "k", input=source)
    document = calview.open(tmp_path / "k")
    document.set("k/vgprs", 72)
    (finding,) = findings(document)
    assert (finding.rule, finding.severity, finding.mend) == ("code", "error", (("kernels/k/vgprs", "76"),))
    document.remove("k/.agpr_count")
    assert [one.severity for one in findings(document)] == ["note"]


@pytest.mark.parametrize("gpu", ["gfx803", "gfx1030", "gfx1100", "gfx1201"])
def test_the_most_scratch_is_what_clang_allows(gpu, tmp_path):
    flags = ("-x", "cl", "-nogpulib", "--target=amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-c", "-", "-o", tmp_path / "k")
    source = "kernel void k(int i) { volatile int a[SIZE]; a[i] = 1; }"
    run("clang-22", "-DSIZE=4", *flags, input=source)
    limit = calview.open(tmp_path / "k").node("kernels/k").limit("scratch")
    with pytest.raises(AssertionError, match=rf"exceeds limit \({limit}\)"):
        run("clang-22", "-DSIZE=9000000", *flags, input=source)


TWO_KERNELS = "".join(f"define amdgpu_kernel void @{name}() {{ ret void }}\n" for name in "ab")
CALLER = """
define i32 @helper(i32 %x) noinline { %y = mul i32 %x, %x
  call void asm sideeffect "v_mov_b32 v31, 0", "~{v31}"()
  ret i32 %y }
define amdgpu_kernel void @a(ptr addrspace(1) %p) { %y = call i32 @helper(i32 3)
  store i32 %y, ptr addrspace(1) %p
  ret void }
"""
SPILLER = """
define amdgpu_ps float @a(i32 %i) { %room = alloca [64 x float], addrspace(5)
  %at = getelementptr float, ptr addrspace(5) %room, i32 %i
  %value = load volatile float, ptr addrspace(5) %at
  ret float %value }
"""


@pytest.mark.parametrize(
    ("triple", "gpu", "source", "kernels"),
    [
        ("r600--", "cypress", TWO_KERNELS, ["a", "b"]),
        ("amdgcn-mesa-mesa3d", "gfx900", CALLER, ["a"]),
        ("amdgcn-mesa-mesa3d", "gfx900", SPILLER, ["a"]),
    ],
    ids=["padding", "helper", "shader with scratch"],
)
def test_what_llvm_writes_for_mesa_is_sound(triple, gpu, source, kernels, tmp_path):
    run("llc-22", f"-mtriple={triple}", f"-mcpu={gpu}", "-filetype=obj", "-o", tmp_path / "k", input=source)
    document = calview.open(tmp_path / "k")
    assert findings(document) == [] and [kernel.name for kernel in document.select("kernels/*")] == kernels


def test_an_isa_version_that_is_spelt_as_a_name_is_known(tmp_path):
    flags = ("-x", "cl", "-nogpulib", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx906", "-mcode-object-version=2", "-c")
    run("clang-15", *flags, "-", "-o", tmp_path / "k", input="kernel void k() {}")
    assert b"gfx907" in (tmp_path / "k").read_bytes() and findings(calview.open(tmp_path / "k")) == []


def test_scratch_that_is_not_enabled_in_v2():
    (finding,) = findings(edited("v2.hsaco", "fill/scratch=64", "fill/SCRATCH_EN=0"))
    assert finding.mend == ((finding.path, "1"),)


def test_mending_one_total_of_an_amdcl2_stub_restores_the_file():
    document = calview.open(corpus_file("amdcl2-bonaire-64-old-layout-multikernel.bin"))
    original = bytes_of(document)
    document.set("Piper.binary/stub/sgprsNumAll", 40)
    for path, value in findings(document)[0].mend:
        document.set(path, value)
    assert bytes_of(document) == original
