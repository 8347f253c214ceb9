import shutil

import pytest

from calview.cli.main import main
from tests.formats.offload.containers import HIP, bundle, section
from tests.recipes import recipe


def extract(*words):
    return main(["extract", *map(str, words)])


@pytest.mark.parametrize("name", ["plain.hipfb", "ccob3.hipfb"])
@pytest.mark.parametrize("choice", [["gfx90a"], ["--target", "gfx90a"], ["--target", "gfx90a:sramecc+:xnack-"]])
def test_one_code_object_goes_to_a_file(name, choice, tmp_path):
    assert extract(recipe(name), *choice, "-o", tmp_path / "out") == 0
    assert (tmp_path / "out").read_bytes() == recipe("v4.hsaco").read_bytes()


def test_any_node_goes_to_standard_output(capsysbinary):
    assert extract(recipe("ccob2.hipfb"), "gfx1100/.text", "-o", "-") == 0
    assert capsysbinary.readouterr().out == section(recipe("v5.hsaco").read_bytes(), ".text")


def test_several_go_to_a_folder(tmp_path):
    assert extract(recipe("libhip.so"), "--target", "gfx906", "-o", tmp_path / "out") == 0
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert names == [f"libhip.so.bundle{number}.gfx906.hsaco" for number in range(3)]


@pytest.mark.parametrize(("target", "expected"), [("gfx1100", "v5.hsaco"), ("gfx1101", "v6-generic.hsaco")])
def test_generic_code_is_the_second_choice(target, expected, tmp_path):
    entries = {"gfx11-generic": "v6-generic.hsaco", "gfx1100": "v5.hsaco"}
    (tmp_path / "in").write_bytes(bundle({HIP + gpu: recipe(name).read_bytes() for gpu, name in entries.items()}))
    assert extract(tmp_path / "in", "--target", target, "-o", tmp_path / "out") == 0
    assert (tmp_path / "out").read_bytes() == recipe(expected).read_bytes()


def test_names_from_the_input_stay_in_the_folder(tmp_path):
    ids = ["../../up", f"{tmp_path}/absolute", "..", "gfx1/../../up", "gfx1\\..\\up", "gfx1\x1b[2J", "gfx1" + "x" * 900]
    (tmp_path / "in").write_bytes(bundle(dict.fromkeys(ids, recipe("v5.hsaco").read_bytes())))
    folder = tmp_path / "a/b/out"
    assert extract(tmp_path / "in", "-o", folder) == 0
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "in"]
    assert [path.parent for path in written] == [folder] * len(ids)


def test_a_link_in_the_folder_is_not_followed(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/v5.hsaco").symlink_to(tmp_path / "elsewhere")
    assert extract(recipe("v5.hsaco"), "-o", tmp_path / "out") == 2
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize(
    ("name", "words", "complaint"),
    [
        ("plain.hipfb", ["-o", "one.hsaco"], "Several parts match"),
        ("plain.hipfb", ["--target", "gfx90a:xnack+", "-o", "out"], "for gfx90a:xnack-, gfx1100"),
        ("plain.hipfb", ["--target", "gfx77", "-o", "out"], "not a GPU"),
        ("plain.hipfb", ["gfx1100", "-o", "plain.hipfb"], "being read"),
        ("v5.hsaco", ["kernels", "-o", "out"], "no bytes"),
        ("hip-host-only.o", ["-o", "out"], "host only"),
    ],
)
def test_a_refusal_writes_nothing(name, words, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(recipe(name), tmp_path)
    assert extract(name, *words) == 2
    assert complaint in capsys.readouterr().err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [recipe(name).read_bytes()]
