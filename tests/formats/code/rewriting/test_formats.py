"""Every kind of file takes longer code, and gives its source back unchanged."""

import io

import pytest
from elftools.elf.elffile import ELFFile

import calview
from calview.core.walking import counterpart
from calview.reports.check import check_document
from calview.reports.source_text import assemble_into, source_of
from tests.analysis.compiling import compiled, linked, new_file
from tests.containers import gallium_container
from tests.formats.code.rewriting.judging import Meaning, complaints, listings, saved
from tests.recipes import assembled, recipe
from tests.support import corpus_file, corpus_files, run, system_library
from tests.trees import bytes_of

MADE = ["v2.hsaco", "v2.o", "v3.hsaco", "v5.o", "stripped.hsaco", "two-notes.hsaco", "pal-3.elf", "pal-legacy.elf"]
MADE += ["mesa-gfx900.elf", "mesa-kernel.elf", "plain.hipfb", "ccob3.hipfb", "two.offload", "libhip.so", "libhip.a"]
CANNOT_MOVE = ("v2-gfx803-winograd-note7.so", "v2-gfx906-winograd.so")


def findings(document):
    return {(one.rule, one.severity) for one in check_document(document.root) if one and one.severity != "note"}


def statements(code):
    """Without the labels' offsets."""
    return [line.text.partition("label_")[0] for line in code.source_lines()]


def grows_and_shrinks(path, count):
    document = calview.open(path)
    if not (codes := listings(document)):
        return
    assert not assemble_into(document, "".join(map(source_of, codes)), codes) and not document.modified
    known, before = findings(document), {code.path: statements(code) for code in codes[:6]}
    first, added = codes[0], ["\ts_nop 7"] * count
    row = first.rows_marked(first.address + 256)[0] if "triton" in path.name else first.children[0]
    document.insert(row, "\n".join(added))
    after = {code.path: statements(counterpart(document.root, code)) for code in codes[:6]}
    assert after[first.path].count(added[0]) == before[first.path].count(added[0]) + count
    assert {key: [text for text in texts if text != added[0]] for key, texts in after.items()} == {
        key: [text for text in texts if text != added[0]] for key, texts in before.items()
    }
    assert findings(document) <= known | {("moved-bundle", "warning")}
    document.set(counterpart(document.root, first), source_of(first))
    assert statements(counterpart(document.root, first))[: len(before[first.path])] == before[first.path]


@pytest.mark.parametrize("count", [1, 1500])
@pytest.mark.parametrize("name", MADE)
def test_each_format(name, count):
    grows_and_shrinks(recipe(name), count)


@pytest.mark.parametrize("path", corpus_files("*"))
def test_the_corpus(path):
    if path.name not in CANNOT_MOVE:
        grows_and_shrinks(path, 100)


def test_rocrand_comes_back_from_its_source():
    document = calview.open(system_library("librocrand.so.1"))
    codes = listings(document)[::23]
    assert len(codes) > 10
    assert not assemble_into(document, "".join(map(source_of, codes)), codes) and not document.modified


@pytest.mark.parametrize("name", CANNOT_MOVE)
def test_code_with_computed_jumps_keeps_its_length(name):
    document = calview.open(corpus_file(name))
    (code,) = listings(document)
    assert not assemble_into(document, source_of(code), [code])
    with pytest.raises(calview.EditError, match=r"'s_getpc_b64 s\[54:55\]' at 00"):
        document.insert(code.children[0], "s_nop 0")
    document.set(code.children[0], "s_nop 0")
    assert document.modified


def segments(data):
    return [(one["p_type"], one["p_vaddr"], one["p_memsz"]) for one in ELFFile(io.BytesIO(data)).iter_segments()]


def test_padding_is_used_first():
    document = calview.open(recipe("v5.hsaco"))
    before, padded = bytes_of(document), ".text/__clang_ocl_kern_imp_bump"
    document.insert(f"{padded}/0x0000", "s_nop 0")
    assert segments(bytes_of(document)) == segments(before) and document.content.size == len(before)
    document.remove(f"{padded}/0x0004")
    assert bytes_of(document) == before


def test_only_the_one_function_moves_and_its_segment_is_used_again():
    path = compiled("gfx1100")
    document, before = calview.open(path), Meaning(path)
    for name in ("nested", "nested", "arms"):
        document.insert(f"{name}/code/0x0000", ".fill 1200, 4, 0xBF800000")
    after = Meaning(saved(document))
    assert {name for name in before.rows if before.rows[name][0][0] != after.rows[name][0][0]} == {"nested", "arms"}
    loads = [[one for one in segments(data) if one[0] == "PT_LOAD"] for data in (path.read_bytes(), bytes_of(document))]
    assert loads[1][:-1] == loads[0] and loads[1] == sorted(loads[1])
    elf = ELFFile(io.BytesIO(bytes_of(document)))
    assert elf["e_shoff"] + 64 * elf["e_shnum"] == document.content.size
    assert elf.get_section_by_name(".text.moved").data().endswith(bytes.fromhex("00009fbf") * 96)


def test_a_file_without_a_spare_program_header_gets_a_longer_table(tmp_path):
    (tmp_path / "script").write_text(
        "PHDRS { all PT_LOAD; dynamic PT_DYNAMIC; }\n"
        "SECTIONS { .rodata : { *(.rodata*) } :all .text : { *(.text*) } :all\n"
        ".dynamic : { *(.dynamic) } :all :dynamic .data : { *(.data*) } :all }"
    )
    path = new_file(".hsaco")
    run("ld.lld-22", "-shared", "-z", "norelro", "-T", tmp_path / "script", compiled("gfx900", link=False), "-o", path)
    document = calview.open(path)
    document.insert("nested/code/0x0000", ".fill 200, 4, 0xBF800000")
    assert [one[0] for one in segments(bytes_of(document))] == ["PT_LOAD", "PT_LOAD", "PT_DYNAMIC"]
    assert Meaning(saved(document)).entries == Meaning(path).entries


TABLE_SHADERS = """
@table = internal addrspace(4) constant [4 x float] [float 1.0, float 2.0, float 3.0, float 5.0]
define internal amdgpu_gfx float @helper(i32 %index) noinline {
  %at = getelementptr float, ptr addrspace(4) @table, i32 %index
  %value = load float, ptr addrspace(4) %at
  ret float %value
}
define amdgpu_ps float @frag(i32 %index) {
  %value = call amdgpu_gfx float @helper(i32 %index)
  ret float %value
}
"""


@pytest.mark.parametrize("compiler", ["llc-22", "clang-15"])
def test_relocations_of_a_graphics_file_move_with_their_instructions(compiler):
    """LLVM 15 keeps their addends in the code."""
    path, triple = new_file(".o"), "amdgcn-amd-amdpal"
    if compiler == "llc-22":
        run(compiler, f"-mtriple={triple}", "-mcpu=gfx900", "-filetype=obj", "-o", path, input=TABLE_SHADERS)
    else:
        options = ("-O1", "-nogpulib", "-mllvm", "-opaque-pointers", "-c", "-x", "ir", "-")
        run(compiler, f"--target={triple}", "-mcpu=gfx900", *options, "-o", path, input=TABLE_SHADERS)
    document = calview.open(path)
    before = [statements(code) for code in listings(document)]
    assert any("table@" in text for text in before[0]) and any("helper@" in text for text in before[1])
    for index in (1, 0):
        document.insert(listings(document)[index].children[0], ".fill 90, 4, 0xBF800007")
    assert [[text for text in statements(code) if text != "\ts_nop 7"] for code in listings(document)] == before
    listed = run("llvm-objdump-22", "-dr", document.save(new_file(".o"))).splitlines()
    patched = [listed[index - 1].split()[0] for index, line in enumerate(listed) if "R_AMDGPU" in line]
    assert patched and set(patched) <= {"s_add_u32", "s_addc_u32", "s_mov_b32", "v_mov_b32_e32", "v_add_co_u32_e32"}


@pytest.mark.parametrize("is_linked", [True, False])
def test_a_function_pointer_follows_its_function(tmp_path, is_linked):
    source = (
        "static int one(void) { return 1; }\nstatic int two(void) { return 2; }\nint (*pick[])(void) = {one, two};\n"
    )
    path = new_file(".o")
    options = ("--target=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-nogpulib", "-O1", "-fPIC", "-c", "-x", "c", "-")
    run("clang-22", *options, "-o", path, input=source)
    document = calview.open(linked(path) if is_linked else path)
    document.insert(".text/one/0x0000", "s_nop 0")
    assert sorted(Meaning(saved(document, link=not is_linked)).slots.values()) != sorted(
        Meaning(linked(path)).slots.values()
    )
    after = Meaning(saved(document, link=not is_linked))
    assert sorted(map(after.place, after.slots.values())) == [("one", 0), ("two", 0)]


def test_a_deleted_instruction_takes_its_relocation_and_a_new_one_gets_its_own():
    document = calview.open(compiled("gfx900", link=False))
    code = document.node("nested/code").owner
    source = source_of(code)
    kept = (line for line in source.splitlines(keepends=True) if "@" not in line and "getpc" not in line)
    assert "relocations removed" in document.set(code, "".join(kept))[0].remark
    assert not [to for _, to in Meaning(saved(document, link=True)).code["nested"] if to and "weights" in str(to)]
    document.set("nested/code", source)
    assert Meaning(saved(document, link=True)).code == Meaning(compiled("gfx900")).code


def test_the_entries_of_a_gallium_container_follow(tmp_path):
    elf = recipe("mesa-gfx900.elf")
    offset = calview.open(elf).get(".symtab/frag/st_value")
    (tmp_path / "program").write_bytes(gallium_container(elf.read_bytes(), name=b"frag"))
    document = calview.open(tmp_path / "program")
    document.set("frag.metadata/offset", offset)
    document.insert("vert/code/0x0000", ".fill 100, 4, 0xBF800000")
    assert document.get("frag.metadata/offset") == document.get(".symtab/frag/st_value") == offset + 256


def test_the_second_entry_of_a_kernel_with_preloaded_arguments_stays():
    document = calview.open(recipe("v6-preload.hsaco"))
    entry = document.get("bump/code/0x0100")
    (edit,) = document.insert("bump/code/0x0000", "v_mov_b32 v1, 0x1234")
    assert document.get("bump/code/0x0100") == entry and "do not run" in edit.remark
    with pytest.raises(calview.EditError, match="exactly 256 bytes"):
        document.insert("bump/code/0x0000", ".fill 70, 4, 0xBF800001")
    assert not complaints(saved(document))


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("s_nop 0\n.long 0xffffffff\ns_endpgm", "'.long 0xffffffff' at .* is no instruction"),
        ("s_branch 1\nv_mov_b32 v0, 0x12345\ns_endpgm", "'s_branch 1' at .* middle of an instruction"),
        ("s_nop 0\ns_getpc_b64 s[0:1]\ns_add_u32 s0, s0, s4\ns_setpc_b64 s[0:1]", "'s_getpc_b64 .* cannot follow"),
        (
            "s_nop 0\ns_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 20\ns_addc_u32 s1, s1, 0\n"
            "s_load_dword s0, s[0:1], 0\ns_endpgm\ns_nop 0",
            "data among the code",
        ),
    ],
)
def test_what_cannot_move_safely_is_refused_by_name(tmp_path, code, cause):
    document = calview.open(assembled(tmp_path, "gfx900", code))
    with pytest.raises(calview.EditError, match=cause):
        document.insert("k/code/0x0000", "s_nop 0")
    assert not document.modified


TENSILE_JUMP = """s_getpc_b64 s[0:1]
s_add_i32 s2, far, 4
s_add_u32 s0, s0, s2
s_addc_u32 s1, s1, 0
s_setpc_b64 s[0:1]
s_nop 1
far: s_endpgm"""
SHORT_JUMP = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 16\ns_addc_u32 s1, s1, 0\ns_setpc_b64 s[0:1]\ns_nop 1\ns_endpgm"


@pytest.mark.parametrize("code", [TENSILE_JUMP.replace("far, 4", "lit(20), 4"), SHORT_JUMP])
def test_jumps_written_by_hand_keep_their_targets(tmp_path, code):
    document = calview.open(assembled(tmp_path, "gfx900", code))
    document.insert(document.node("k/code").owner.children[-2], ".fill 30, 4, 0xBF800000")
    rows = document.node("k/code").owner.children
    jump = next(row for row in rows if row.text.startswith("s_setpc"))
    assert jump.leads_to.text == "s_endpgm" and len(rows) == code.count("\n") + 31


def test_a_long_jump_keeps_scc_and_every_live_register(tmp_path):
    code = "s_cmp_eq_u32 s0, s1\ns_cbranch_vccz far\ns_nop 0\nfar: s_cselect_b32 s0, s1, s2\ns_endpgm"
    document = calview.open(assembled(tmp_path, "gfx900", code))
    document.insert("k/code/0x0008", ".fill 33000, 4, 0xBF800000")
    assert [line.text.strip() for line in list(document.node("k/code").owner.source_lines())[1:8]] == [
        "s_cbranch_vccnz label_0028",
        "s_cselect_b32 s0, 1, 0",
        "s_getpc_b64 s[4:5]",
        "s_add_u32 s4, s4, far@rel32@lo+4",
        "s_addc_u32 s5, s5, far@rel32@hi+12",
        "s_cmp_lg_u32 s0, 0",
        "s_setpc_b64 s[4:5]",
    ]
