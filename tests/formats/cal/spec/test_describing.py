import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calview
from calview import CalviewError
from calview.cli.main import main
from tests.formats.cal.images import (
    AMD_FILES,
    EVERGREEN,
    GCN,
    PIXEL,
    WITH_IL,
    built,
    encodings,
    images_by_pyelftools,
    programs_by_pyelftools,
)
from tests.support import corpus_file, corpus_files
from tests.trees import bytes_of, open_data


def through_text(spec):
    return tomllib.loads(calview.format_spec(spec))


def specs_in(path):
    document = calview.open(path)
    return [through_text(calview.spec_of(document, one)) for one in encodings(document) if not one.is_il]


@pytest.mark.parametrize("path", AMD_FILES)
def test_each_image_of_amds_is_built_again_byte_for_byte_without_overrides(path):
    specs = specs_in(path)
    assert [calview.build(spec) for spec in specs] == images_by_pyelftools(path.read_bytes())
    assert not any({"override", "pairs"} & set(spec) for spec in specs)


@pytest.mark.parametrize("path", corpus_files("tool-*-ocl12-*"))
def test_other_writers_images_keep_their_pairs_and_code(path):
    rebuilt = [program for spec in specs_in(path) for program in programs_by_pyelftools(calview.build(spec))]
    assert rebuilt == programs_by_pyelftools(path.read_bytes())


def test_a_selector_picks_one_kernel_of_a_container(capsys):
    path = str(corpus_file("ocl12-tahiti-32-drv923-boxfilter.bin"))
    assert main(["spec", path]) == 2
    assert "\n  verticalSAT\n" in capsys.readouterr().err
    assert main(["spec", path, "verticalSAT"]) == 0
    assert tomllib.loads(capsys.readouterr().out)["vgprs"] == calview.open(path).get("verticalSAT/vgprs")


@pytest.mark.parametrize("spec", [GCN | WITH_IL, EVERGREEN | WITH_IL, PIXEL], ids=["gcn", "evergreen", "pixel"])
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_any_edit_of_the_pairs_survives_the_round_trip(spec, data):
    document = built(spec)
    for _ in range(data.draw(st.integers(1, 3))):
        pair = data.draw(st.sampled_from(encodings(document)[-1].proginfo.children[1:]))
        word = data.draw(st.integers(0, 20) | st.integers(0, 0xFFFFFFFF))
        action = data.draw(st.sampled_from(["set", "set", "insert", "remove"]))
        arguments = {"set": [word], "insert": [f"0x{pair.key:X}={word}"], "remove": []}[action]
        getattr(document, action)(pair, *arguments)
    assert calview.build(through_text(calview.spec_of(document))) == bytes_of(document)


def test_inserted_pairs_become_overrides_that_keep_their_place():
    document = built(GCN)
    document.insert("SI_NUM_VGPRS", "0x80002001=1")
    document.insert("0x80002001", "0x80002000=2")
    spec = through_text(calview.spec_of(document))
    assert spec["override"] == {
        "0x80002001": {"value": 1, "after": "SI_NUM_VGPRS"},
        "0x80002000": {"value": 2, "after": "0x80002001"},
    }
    assert calview.build(spec) == bytes_of(document)


def test_an_unknown_gpu_gives_a_list_of_pairs():
    document = built(EVERGREEN, machine=31)
    spec = through_text(calview.spec_of(document))
    assert ("gpu" in spec, spec["machine"], len(spec["pairs"])) == (False, 31, 129)
    assert calview.build(spec) == bytes_of(document)


def test_what_has_no_spec_says_why():
    with pytest.raises(CalviewError, match="no CAL image"):
        calview.spec_of(calview.open("demo:hsa"))
    with pytest.raises(CalviewError, match="damaged"):
        calview.spec_of(open_data(calview.build(GCN)[:1000]))


def test_the_command_says_when_the_image_will_differ(tmp_path, capsys):
    document = built(GCN)
    document.set("e_flags", 0)
    document.save(tmp_path / "image.elf")
    assert main(["spec", str(tmp_path / "image.elf")]) == 0
    assert "will differ" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("spec", "variable"), [(PIXEL | {"outputs": [0, 2]}, "outputs"), (GCN | {"lds": 512}, "lds"), (EVERGREEN, "gprs")]
)
def test_a_pasted_listing_gives_the_variables_of_its_pairs(cli, tmp_path, spec, variable):
    pairs = calview.programinfo(spec)
    (tmp_path / "pairs.txt").write_text("".join(f"{key:08X} {value:08X}\n" for key, value in pairs))
    outcome = cli("spec", tmp_path / "pairs.txt", "--gpu", spec["gpu"])
    assert "0 overrides. A listing has no code" in outcome.err
    described = tomllib.loads(outcome.out)
    assert (described[variable], calview.programinfo(described)) == (spec[variable], pairs)
    assert programs_by_pyelftools(calview.build(described)) == [(pairs, b"")]
