import struct
import tomllib
from pathlib import Path

import pytest

import calview
from calview import CalviewError, LoaderKey
from calview.cli.main import main
from calview.gpu.processors import all_gpus
from tests.formats.cal.images import EVERGREEN, GCN, PIXEL, built, programs_by_pyelftools
from tests.support import run

SAMPLE = Path(__file__).parent / "samples" / "gcn-v1.toml"


def values(spec, **changes):
    return dict(calview.programinfo(spec | changes))


def test_the_version_1_sample_builds_what_it_says():
    (il_pairs, il_code), (pairs, code) = programs_by_pyelftools(calview.build(SAMPLE))
    assert (il_pairs, len(il_code), code.hex()) == ([], 12, "80020c7e000081bf")
    assert len(pairs) == 114 + 1
    assert pairs[:9] == list(enumerate([2, 23, 0, 2, 2, 2, 1, 4, 4], 0x80001000))
    expected = {
        0x80001041: 7,
        0x80001042: 18,
        0x80001045: 6,
        0x2E13: 1 | 8 << 1 | 3 << 7 | 1 << 11 | 4 << 15,
        0x80000082: 1024,
        0x8000001C: 16,
        0x8000001D: 4,
        0x8000001E: 1,
        0x8000001F: 1 << 11,
        0x80001844: 1 << 8,
        0x80001863: 100,
        0x80002000: 7,
    }
    assert expected.items() <= dict(pairs).items()


def test_readelf_finds_every_note(tmp_path):
    assert main(["build", str(SAMPLE), "-o", str(tmp_path / "image.elf")]) == 0
    assert run("readelf", "-nW", tmp_path / "image.elf").count("ATI CAL") == 2 * 17


def test_the_short_layout_has_four_pairs_for_each_element():
    element = {"kind": "imm_uav", "first_sgpr": 4, "sgprs": 4}
    assert [len(values(GCN, user_data=[element] * count)) for count in (0, 1, 16)] == [50, 54, 114]


def test_lds_blocks_double_from_gfx7_on_but_the_loader_key_keeps_its_factor():
    pairs = values(GCN, gpu="bonaire", lds=2048)
    assert (pairs[0x2E13] >> 15, pairs[LoaderKey.LDS_SIZE_USED]) == (4, 1024)


def test_evergreen_variables_reach_registers_and_loader_keys():
    pairs = values(EVERGREEN, stack=2, lds=400, scratch=17, group_size=[8, 8, 2], uavs=[1, 11], atomic_uavs=[1])
    assert len(pairs) == 129
    assert (pairs[0xA235], pairs[0xA23A]) == (0x30000205, 2 << 14 | 100)
    assert [pairs[0x80000000 + key] for key in (0x80, 0x84, 0x82, 2, 6, 0x1F, 0x20)] == [5, 2, 100, 2, 128, 0x802, 2]


def test_pixel_variables_reach_their_registers():
    pairs = values(PIXEL, outputs=[0, 2], writes_depth=True, kills=True, interpolants=3, position_gpr=2)
    assert [pairs[key] for key in (0xA215, 0xA08F, 0xA1E8, 0xA203, 0xA1B3)] == [5, 0xF0F, 5, 0x51, 0x903]


@pytest.mark.parametrize("gpu", [gpu for gpu in all_gpus() if gpu.generation <= 8], ids=lambda gpu: gpu.name)
def test_every_covered_processor_builds_and_is_described_again(gpu):
    spec = {"r600": PIXEL, "r700": PIXEL, "evergreen": EVERGREEN, "cayman": EVERGREEN}.get(gpu.family, GCN)
    document = built(spec, gpu=gpu.name, machine=20)
    document.context.gpu = gpu
    described = calview.spec_of(document)
    assert not {"override", "pairs"} & set(described)
    assert calview.build(described) == document.root.data


def test_overrides_replace_add_and_remove():
    override = {"2E13": 5, LoaderKey.SI_NUM_VGPRS: 300, "wavefront_size": False, 0x80009999: 1}
    pairs = calview.programinfo(GCN | {"override": override})
    assert pairs[-1] == (0x80009999, 1)
    assert [dict(pairs).get(key) for key in (0x2E13, 0x80001041, 0x80000078)] == [5, 300, None]


def test_code_comes_from_a_file_beside_the_spec_which_is_never_overwritten(tmp_path):
    (tmp_path / "code.bin").write_bytes(code := struct.pack("<3I", 1, 2, 3))
    spec = tmp_path / "spec.toml"
    spec.write_text(SAMPLE.read_text().replace("[0x7E0C0280, 0xBF810000]", '"code.bin"'))
    assert main(["build", str(spec), "-o", str(spec)]) == 2
    assert main(["build", str(spec), "-o", str(tmp_path / "code.bin")]) == 2
    assert programs_by_pyelftools(calview.build(spec))[1][1] == code


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_saved_on_windows_builds_the_same(tmp_path, encoding):
    (tmp_path / "spec.toml").write_text(SAMPLE.read_text(), encoding=encoding, newline="\r\n")
    assert calview.build(tmp_path / "spec.toml") == calview.build(tomllib.loads(SAMPLE.read_text()))


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("vgprs = 7", "vgprs = 257", "line 6: vgprs is 257, but must be a whole number from 0 to 256."),
        ("vgprs = 7", "vgprs = true", "line 6: vgprs is true"),
        ("vgprs = 7", "vgprs = 7.5", "line 6: vgprs is 7.5"),
        ("vgprs = 7", "vgpr = 7", "line 6: vgpr is not a key for a GCN compute kernel. Did you mean vgprs"),
        ('stage = "compute"', "", "line 1: stage is missing."),
        ("vgprs = 7", "vgprs 7", "line 6: this is not valid TOML."),
        ("version = 1", "version = 3", "line 2: version is 3, but this calview reads only versions 1 to 2."),
        ("Tahiti", "Tahit", "line 3: gpu will not do. 'Tahit' is not a GPU"),
        ('"Tahiti"', '"gfx6"', "line 1: machine is missing"),
        ('"compute"', '"vertex"', "line 4: stage is vertex"),
        ("[16, 4]", "[64, 64]", "line 10: group_size comes to 4096 work-items"),
        ("first_sgpr = 4, ", "", "line 15: user_data[1].first_sgpr is missing."),
        ("IMM_CONST_BUFFER", "IMM_CONST", 'line 15: user_data[1].kind cannot be "IMM_CONST". Did you mean'),
        ("0xBF810000", "\n1,\n0x1BF810000", "line 22: code[2] is 0x1bf810000, but must be"),
        ("[0x7E0C0280, 0xBF810000]", '"absent.bin"', "line 20: code will not do. Cannot read"),
        ("[il]", "[il]\nvgprs = 1", "line 23: il.vgprs is not a key of [il]."),
        ("SI_NUM_SGPRS_AVAIL", "SI_NUM_SPGRS", "line 26: override.SI_NUM_SPGRS will not do."),
        ("2000 = 7", "2000 = { value = 7, after = 1 }", "line 27: override.0x80002000.after names key 0x1, which"),
        ("0x80002000 = 7", "0x80001863 = 7", "line 27: override.0x80001863 sets key 0x80001863 a second time."),
    ],
)
def test_a_mistake_is_reported_with_its_key_and_line(tmp_path, capsys, old, new, complaint):
    (tmp_path / "spec.toml").write_text(SAMPLE.read_text().replace(old, new))
    assert main(["build", str(tmp_path / "spec.toml"), "-o", str(tmp_path / "image.elf")]) == 2
    assert f"spec.toml, {complaint}" in capsys.readouterr().err
    assert not (tmp_path / "image.elf").exists()


def test_evergreen_has_only_twelve_uavs():
    with pytest.raises(CalviewError, match=r"uavs\[1\] is UAV 12"):
        values(EVERGREEN, uavs=[0, 12])


def test_the_enums_have_amds_numbers():
    assert (calview.NoteType.PROGINFO, len(calview.NoteType), len(LoaderKey)) == (1, 17, 623)
    assert LoaderKey.SI_NUM_VGPRS is LoaderKey.AMU_ABI_SI_NUM_VGPRS is LoaderKey(0x80001041)


def test_overrides_are_placed_in_turn():
    override = {1: {"value": 9, "after": 3}, 4: {"value": 8, "after": 3}, 5: {"value": 7, "after": 1}, 3: False, 2: 6}
    spec = {"gpu": "tahiti", "stage": "compute", "pairs": [[1, 0], [2, 0], [3, 0], [2, 1]], "override": override}
    assert calview.programinfo(spec) == [(2, 6), (4, 8), (1, 9), (5, 7), (2, 6)]
