import random

import pytest

import calview
from calview.core.selectors import resolve
from calview.formats.hsa.code_object import HsaCodeObject
from calview.reports.diff import compare, compare_resources
from tests.recipes import recipe
from tests.reports.planting import edited, opened
from tests.support import corpus_file, run, system_library
from tests.trees import bytes_of, open_data


def changes(old, new, **options):
    found = [change for change in compare(old.root, new.root, **options) if change]
    for change in found:
        assert resolve((old if change.kind == "removed" else new).root, change.path), change
    return found


def lines(old, new, **options):
    return [f"{one.name or one.path.rpartition('/')[2]} {one.describe()}" for one in changes(old, new, **options)]


def assembled(tmp_path, body, kernels=("one",)):
    """A code object whose kernels all have this body."""
    source = ".text\n" + "".join(
        f".globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n{body.replace('LOOP', f'.L{name}')}\n"
        f"s_endpgm\n.size {name}, .-{name}\n"
        for name in kernels
    )
    source += ".rodata\n" + "".join(
        f".p2align 6\n.amdhsa_kernel {name}\n.amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n"
        for name in kernels
    )
    run(
        "llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-filetype=obj", "-o", tmp_path / "k.o", input=source
    )
    run("ld.lld-22", "-shared", tmp_path / "k.o", "-o", tmp_path / "k.hsaco")
    return open_data((tmp_path / "k.hsaco").read_bytes())


def test_the_same_bytes_have_no_changes():
    assert changes(opened("demo:hsa"), opened("demo:hsa")) == []


def test_a_field_is_reported_by_its_name():
    field = changes(opened("demo:cal"), edited("demo:cal", "NUM_GPRS=5"))[-1]
    assert field.path.endswith("SQ_PGM_RESOURCES_PS/NUM_GPRS")
    assert (field.old, field.new, field.describe()) == (3, 5, "3 → 5")


def test_resources_come_first_with_occupancy():
    found = changes(opened("demo:hsa"), edited("demo:hsa", "saxpy/vgprs=100"))
    assert [(one.name, one.old, one.new, one.grew) for one in found[:2]] == [
        ("vgprs", 5, 100, True),
        ("occupancy", 8, 4, True),
    ]


@pytest.mark.parametrize(
    ("change", "name", "grew"),
    [
        ("block_sum/lds=512", "lds", False),
        ("saxpy/scratch=4", "scratch", True),
        ("saxpy/COMPUTE_PGM_RSRC1/VGPRS=2", "vgprs_allocated", True),
    ],
)
def test_growth(change, name, grew):
    found = list(filter(None, compare_resources(opened("demo:hsa").root, edited("demo:hsa", change).root)))
    assert [(one.name, one.grew) for one in found[:1]] == [(name, grew)]


def test_an_added_pair_is_one_change_and_what_it_moved_comes_on_request():
    old, new = opened("demo:cal"), opened("demo:cal")
    new.insert("SQ_PGM_RESOURCES_PS", "0x80001234=7")
    assert [(one.kind, one.new) for one in changes(old, new)] == [("added", 7)]
    assert [(one.kind, one.old) for one in changes(new, old)] == [("removed", 7)]
    assert any(line.startswith("descsz") for line in lines(old, new, offsets=True))


def test_an_offset_that_changed_alone_is_reported():
    new = edited("demo:hsa", "saxpy/kernel_code_entry_byte_offset+=256", "saxpy/kernarg_size=8")
    assert [line.split()[0] for line in lines(opened("demo:hsa"), new)] == [
        "kernarg_size",
        "kernel_code_entry_byte_offset",
    ]


def test_bytes_without_a_name():
    (change,) = changes(opened("demo:hsa"), edited("demo:hsa", "gap/@0:2=abcd"))
    assert (change.subject, change.old, change.new) == ("bytes", "00 00", "ab cd")


@pytest.mark.parametrize("name", ["plain.hipfb", "ccob3.hipfb", "two.offload"])
def test_a_longer_value_inside_a_container(name):
    old, new = opened(name), opened(name)
    node = new.select(".max_flat_workgroup_size")[-1]
    new.insert(node, ".remark=some words that need room")
    # A note that outgrows its place moves to the end of the file, where it is no longer loaded.
    assert set(lines(old, new)) - {"SHF_ALLOC 1 → 0"} == {".remark added: some words that need room"}


def test_code_objects_are_matched_by_target():
    old, new = opened("plain.hipfb"), opened("v5.hsaco")
    assert [(one.path, one.kind) for one in changes(old, new)] == [("/", "changed"), ("gfx90a:xnack-", "removed")]
    assert [one.path for one in changes(old, opened("ccob3.hipfb"))] == ["/"]


def library(tmp_path, *objects):
    run("ld.lld-22", "-shared", *map(recipe, objects), "-o", tmp_path / "library")
    return open_data((tmp_path / "library").read_bytes())


def test_a_kernel_is_followed_into_another_bundle(tmp_path):
    old, new = library(tmp_path, "hip-a.o", "hip-b.o"), library(tmp_path, "hip-c.o", "hip-a.o", "hip-b.o")
    in_bundles = [one for one in changes(old, new) if "bundle" in one.path]
    assert [(one.path, one.kind) for one in in_bundles] == [(".hip_fatbin/bundle0", "added")]
    new.set("gfx906/second/vgprs", 60)
    found = list(filter(None, compare_resources(old.root, new.root)))
    assert [(one.name, one.grew) for one in found if one.subject == "resource"] == [
        ("vgprs", True),
        ("occupancy", True),
    ]
    assert [one.kind for one in found if one.subject == "kernel"] == ["added", "added"]


def test_an_added_kernel_is_one_change(tmp_path):
    old, new = assembled(tmp_path, "s_nop 1"), assembled(tmp_path, "s_nop 1", ("other", "one"))
    assert [(one.path, one.kind) for one in changes(old, new)] == [("kernels/other", "added")]


def test_an_inserted_instruction_is_one_change(tmp_path):
    loop = "LOOP: v_add_f32 v0, v0, v1\n{}s_cmp_eq_u32 s0, 0\ns_cbranch_scc1 LOOP\nv_mov_b32 v1, 0"
    old, new = assembled(tmp_path, loop.format("")), assembled(tmp_path, loop.format("v_mov_b32 v2, v0\n"))
    assert lines(old, new) == ["code_size 20 → 24", "0x0004 added: v_mov_b32_e32 v2, v0"]
    assert any("s_cbranch_scc1" in line for line in lines(old, new, offsets=True))


def test_a_branch_that_goes_elsewhere_is_a_change(tmp_path):
    old = assembled(tmp_path, "LOOP: s_nop 1\ns_nop 2\ns_branch LOOP")
    new = assembled(tmp_path, "s_nop 1\nLOOP: s_nop 2\ns_branch LOOP\ns_nop 4")
    assert [one.kind for one in changes(old, new) if one.subject == "code"] == ["changed", "added"]


def test_a_branch_that_kept_its_distance_over_an_inserted_instruction_is_a_change(tmp_path):
    loop = "s_nop 1\ns_nop 2\n{}s_cbranch_scc1 -3\ns_branch 0\ns_nop 3"
    old, new = assembled(tmp_path, loop.format("")), assembled(tmp_path, loop.format("s_nop 4\n"))
    assert lines(old, new)[1:] == [
        "0x0008 added: s_nop 4",
        "0x000c s_cbranch_scc1 65533 (to 0x0000) → s_cbranch_scc1 65533 (to 0x0004)",
    ]


def test_terascale_code():
    old = opened("demo:cal")
    new = edited("demo:cal", f"{old.select('MUL*/SRC0_NEG')[0].path}=1")
    (change,) = changes(old, new)
    assert change.subject == "code" and change.new.count("-") == change.old.count("-") + 1


def holders_of(place):
    """The node itself, the row that it is a field of, and the compressed bytes that it came from."""
    return filter(None, (place.owner, place.parent if place.is_leaf else None, place.source.packed_in))


@pytest.mark.parametrize(
    "name", ["demo:hsa", "demo:cal", "demo:unknown", "v2.hsaco", "pal-legacy.elf", "ccob3.hipfb", "two.offload"]
)
def test_a_flipped_bit_is_reported_where_it_lies_or_as_the_damage_that_it_does(name):
    old, chance = opened(name), random.Random(name)
    data = bytes_of(old)
    for offset in [*range(0, 64, 3), *chance.sample(range(len(data)), 60)]:
        flipped = bytearray(data)
        flipped[offset] ^= 1 << chance.randrange(8)
        new = open_data(flipped)
        found = changes(old, new)
        places = [resolve((old if one.kind == "removed" else new).root, one.path) for one in found]
        is_there = any(holder.offset <= offset < holder.end for place in places for holder in holders_of(place))
        is_structural = any(one.kind != "changed" for one in found) or any(place.error for place in places)
        assert is_there or is_structural, (offset, found)


@pytest.mark.parametrize("other", [b"", b"\0", b"text"])
def test_anything_can_be_compared(other):
    data = bytes_of(opened("demo:hsa"))
    for old, new in ((data, other), (other, data)):
        assert "HSA V5" in changes(open_data(old), open_data(new))[0].describe()
    (change,) = changes(open_data(data), open_data(data + (other or b"\0" * 9)))
    assert (change.kind, change.path.partition("@")[0]) == ("added", "gap")


def test_parts_that_are_the_same_are_not_decoded(monkeypatch):
    old, new = (calview.open(system_library("librocrand.so.1")) for _ in range(2))
    new.set(new.select("gfx1030/lds")[0], 64)
    decoded, decode = set(), HsaCodeObject.decode
    monkeypatch.setattr(HsaCodeObject, "decode", lambda self: decoded.add(self.name) or decode(self))
    assert "lds" in {one.name for one in changes(old, new)}
    assert decoded == {"gfx1030"}


def test_real_builds_of_one_source():
    old, new = (calview.open(corpus_file(f"v4-{gpu}-binary-search.hsaco")) for gpu in ("gfx1030", "gfx90a"))
    assert {"processor 0x36 (gfx1030) → 0x3F (gfx90a)", "wave_size 32 → 64"} <= set(lines(old, new))


CALLS = """
#define ID __builtin_amdgcn_workitem_id_x()
global int counter = 1;
constant float table[4] = {1, 2, 3, 4};
#ifdef EXTRA
constant int more[40] = {5};
kernel void extra(global int *p) { p[ID] = more[ID]; }
#endif
static __attribute__((noinline)) float square(float x) { return x * x; }
static __attribute__((noinline)) float cube(float x) { return x * x * x; }
kernel void both(global float *p, int i) { p[ID] = table[i] + counter + square(p[1]) + cube(p[2]) + "some text"[i]; }
kernel void one(global float *p) { p[ID] = CALLEE(p[0]); }
"""


def compiled(tmp_path, gpu, is_linked, *defines):
    flags = ("-x", "cl", "-cl-std=CL2.0", "-O2", "-nogpulib", "--target=amdgcn-amd-amdhsa", f"-mcpu={gpu}")
    run("clang-22", *flags, *defines, *["-c"] * (not is_linked), "-", "-o", tmp_path / "out", input=CALLS)
    return open_data((tmp_path / "out").read_bytes())


@pytest.mark.parametrize("is_linked", [True, False], ids=["linked", "relocatable"])
@pytest.mark.parametrize("gpu", ["gfx803", "gfx1201"])
def test_addresses_are_compared_by_what_lies_there(gpu, is_linked, tmp_path):
    old = compiled(tmp_path, gpu, is_linked, "-DCALLEE=cube")
    moved = compiled(tmp_path, gpu, is_linked, "-DCALLEE=cube", "-DEXTRA")
    assert [one.path for one in changes(old, moved)] == ["kernels/extra", ".rodata/more", ".symtab/more"]
    assert any(line.startswith("sh_offset") for line in lines(old, moved, offsets=True))
    other = compiled(tmp_path, gpu, is_linked, "-DCALLEE=square", "-DEXTRA")
    calls = [one for one in changes(old, other) if "cube" in str(one.old)]
    assert calls and all("square" in one.new for one in calls)


def test_an_entry_point_that_leads_elsewhere_is_not_lost_among_what_moved(tmp_path):
    old, new = assembled(tmp_path, "s_nop 1", ("one", "two")), assembled(tmp_path, "s_nop 1", ("zero", "one", "two"))
    assert [one.kind for one in changes(old, new)] == ["added"]
    entry = new.node("two/kernel_code_entry_byte_offset")
    new.set(entry, entry.value - 256)
    assert lines(old, new)[1].endswith(f"(two) → {entry.value - 256} (one)")


@pytest.mark.parametrize("gpu", ["gfx803", "gfx1201"])
def test_an_address_in_code_names_its_symbol_and_leads_there(gpu, tmp_path):
    rows = compiled(tmp_path, gpu, True, "-DCALLEE=cube").node(".text/both").children
    places = {row.summary: row.leads_to.name for row in rows if row.summary and row.text.startswith("s_add")}
    assert places.items() >= {"→ square": "square", "→ cube": "cube", "→ table": "table"}.items()


SWAPS = """
#ifdef EXTRA
const char *extra(void) { return "one more"; }
#endif
__attribute__((noinline)) static int up(int x) { return x + 1; }
__attribute__((noinline)) static int down(int x) { return x * 3; }
int (*table[])(int) = {IN_TABLE};
int nest(int x) { return OUTER(INNER(x)); }
const char *low(void) { return "error: the value is too " LOW; }
const char *high(void) { return "error: the value is too " HIGH; }
"""
UNSWAPPED = {"IN_TABLE": "up,down", "OUTER": "up", "INNER": "down", "LOW": '"low"', "HIGH": '"high"'}


@pytest.mark.parametrize("is_linked", [True, False], ids=["linked", "relocatable"])
@pytest.mark.parametrize(
    ("swap", "words"),
    [
        ({}, ()),
        ({"IN_TABLE": "down,up"}, ("up", "down")),
        ({"OUTER": "down", "INNER": "up"}, ("up", "down")),
        ({"LOW": '"high"', "HIGH": '"low"'}, ("too low", "too high")),
    ],
    ids=["nothing", "table", "calls", "strings"],
)
def test_a_swap_shows_although_other_things_moved(swap, words, is_linked, tmp_path):
    def built(defines):
        flags = ("-x", "c", "-O2", "-nogpulib", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-c")
        run("clang-22", *flags, *(f"-D{k}={v}" for k, v in defines.items()), "-", "-o", tmp_path / "o", input=SWAPS)
        if is_linked:
            run("ld.lld-22", "-shared", tmp_path / "o", "-o", tmp_path / "so")
        return open_data((tmp_path / ("so" if is_linked else "o")).read_bytes())

    found = changes(built(UNSWAPPED), built(UNSWAPPED | swap | {"EXTRA": 1}))
    pairs = [(one.old, one.new) for one in found if one.kind == "changed" and one.subject != "bytes"]
    assert any(words[0] in old and words[1] in new for old, new in pairs) if words else pairs == []


def test_growth_is_seen_where_mesa_states_no_wave_size(tmp_path):
    source = "define amdgpu_ps float @frag(float %colour) { %sum = fadd float %colour, 1.0\nret float %sum }"
    run("llc-22", "-mtriple=amdgcn-mesa-mesa3d", "-mcpu=gfx1100", "-filetype=obj", "-o", tmp_path / "s", input=source)
    old, new = calview.open(tmp_path / "s"), calview.open(tmp_path / "s")
    new.set("SPI_SHADER_PGM_RSRC1_PS/VGPRS", 8)
    assert [(one.name, one.new, one.grew) for one in compare_resources(old.root, new.root) if one] == [
        ("VGPRS", 8, True)
    ]
