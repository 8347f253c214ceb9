import json
import os
import shutil

import pytest

from calview.cli.main import main
from tests.formats.offload.containers import HIP, bundle
from tests.recipes import recipe


def targets(capsys, *words):
    status = main(["targets", *map(str, words)])
    return status, *capsys.readouterr()


def rows(capsys, *words):
    return json.loads(targets(capsys, *words, "--json")[1])


def test_rows_have_paths_that_get_accepts(capsys):
    found = rows(capsys, recipe("ccob3.hipfb"))
    assert [(row["gpu"], row["target"], row["format"], row["offset"]) for row in found] == [
        ("gfx90a", "gfx90a:xnack-", "HSA V4", None),
        ("gfx1100", "gfx1100", "HSA V5", None),
    ]
    assert main(["get", found[0]["file"], found[0]["path"] + "/bump/lds"]) == 0


@pytest.mark.parametrize("name", ["hip-rdc-old.o", "hip-rdc-new.o"])
def test_bitcode_has_rows_and_the_host_has_none(name, capsys):
    found = [(row["gpu"], row["format"]) for row in rows(capsys, recipe(name))]
    assert found == [("gfx1100", "LLVM bitcode"), ("gfx906", "LLVM bitcode")]


@pytest.mark.parametrize(
    ("name", "device", "status", "words"),
    [
        ("plain.hipfb", "gfx90a", 0, "has code for gfx90a"),
        ("plain.hipfb", "gfx90a:sramecc+:xnack-", 0, "(gfx90a:xnack-)"),
        ("plain.hipfb", "gfx90a:xnack+", 1, "the other xnack mode"),
        ("plain.hipfb", "gfx1101", 1, "same instructions"),
        ("v6-generic.hsaco", "gfx1102", 0, "(gfx11-generic)"),
        ("v6-generic.hsaco", "gfx1030", 1, "has only gfx11-generic"),
        ("two.offload", "gfx1201", 0, "has code"),
        ("libhip.a", "gfx906", 1, "in 1 of 3 bundles"),
        ("host.o", "gfx906", 1, "holds no device code"),
    ],
)
def test_for_minds_features_and_generic_targets(name, device, status, words, capsys):
    found, output, _ = targets(capsys, recipe(name), "--for", device)
    assert found == status and words in output


def test_for_names_the_bundle_that_lacks_the_gpu(capsys, tmp_path):
    path = tmp_path / "both"
    path.write_bytes(recipe("plain.hipfb").read_bytes() + recipe("hip-device.hipfb").read_bytes())
    status, output, _ = targets(capsys, path, "--for", "gfx906")
    assert status == 1 and "bundle0" in output and "bundle1" not in output
    assert [row["gap"] for row in rows(capsys, path, "--for", "gfx906")] == [True, True, False, False]
    assert "gfx1100, gfx906 (in 1 of 2)" in targets(capsys, path)[1]


def test_code_under_the_wrong_id_is_not_loadable(capsys, tmp_path):
    (tmp_path / "wrong").write_bytes(bundle({HIP + "gfx1030": recipe("v5.hsaco").read_bytes()}))
    assert targets(capsys, tmp_path, "--for", "gfx1030")[0] == 1
    assert "listed as gfx1030" in targets(capsys, tmp_path, "--for", "gfx1100")[1]


@pytest.mark.parametrize("device", ["gfx9", "gfx77", "gfx1030:xnack+"])
def test_for_needs_a_real_processor(device, capsys):
    assert targets(capsys, "demo:hsa", "--for", device)[0] == 2


def test_a_folder_gives_each_gpu_file_once_and_passes_over_the_rest(capsys, tmp_path):
    (tmp_path / "sub").mkdir()
    shutil.copy(recipe("v5.hsaco"), tmp_path / "sub/code.txt")
    shutil.copy(recipe("v4.hsaco"), tmp_path / "real")
    shutil.copy(recipe("host.o"), tmp_path)
    (tmp_path / "notes.hsaco").write_text("words")
    (tmp_path / "alias").symlink_to("real")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    status, output, remarks = targets(capsys, tmp_path, tmp_path / "sub", "--json")
    assert [row["file"] for row in json.loads(output)] == [f"{tmp_path}/real", f"{tmp_path}/sub/code.txt"]
    assert (status, remarks) == (0, "")


def test_a_bad_path_is_told_and_the_rest_go_on(capsys, tmp_path):
    status, output, remarks = targets(capsys, tmp_path / "missing", recipe("host.o"), "demo:hsa")
    assert status == 2 and "demo:hsa" in output
    assert "no such file" in remarks and "plain ELF" in remarks


def test_damage_is_told_beside_what_is_sound(capsys, tmp_path):
    (tmp_path / "cut").write_bytes(recipe("plain.hipfb").read_bytes()[:11000])
    _, output, remarks = targets(capsys, tmp_path)
    assert "gfx90a:xnack-" in output and "gfx1100 needs" in remarks


def test_for_minds_an_entry_that_is_listed_under_an_unknown_processor(cli, tmp_path):
    cli("set", recipe("plain.hipfb"), "entry2/id=hipv4-amdgcn-amd-amdhsa--gfx1109", "-o", tmp_path / "b")
    outcome = cli("targets", tmp_path / "b", "--for", "gfx1100")
    assert outcome.status == 1 and "is listed as gfx1109" in outcome.out
