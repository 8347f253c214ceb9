import json

import pytest

from calview.cli.main import main
from tests.reports.planting import edited


@pytest.fixture
def changed(tmp_path):
    return lambda name, *changes: str(edited(name, *changes).save(tmp_path / "changed"))


def test_identical_files(capsys):
    assert main(["diff", "--json", "demo:hsa", "demo:hsa"]) == 0
    assert json.loads(capsys.readouterr().out) == []


def test_a_kernel_has_one_line(capsys, changed):
    assert main(["diff", "demo:hsa", changed("demo:hsa", "saxpy/vgprs=72")]) == 1
    assert capsys.readouterr().out.startswith("kernels/saxpy  vgprs 5 → 72, occupancy 8 → 7\n")


def test_json(capsys, changed):
    assert main(["diff", "--json", "demo:cal", changed("demo:cal", "NUM_GPRS=5")]) == 1
    row = json.loads(capsys.readouterr().out)[-1]
    assert row["path"].endswith("SQ_PGM_RESOURCES_PS/NUM_GPRS") and (row["old"], row["new"]) == (3, 5)


def test_only_growth_fails(changed):
    path = changed("demo:hsa", "block_sum/lds=512", "saxpy/kernarg_size=0")
    assert main(["diff", "--fail-on-growth", "demo:hsa", path]) == 0
    assert main(["diff", "--fail-on-growth", path, "demo:hsa"]) == 1


def test_growth_cannot_be_judged_in_what_is_no_gpu_file(capsys, tmp_path):
    (tmp_path / "empty").touch()
    assert main(["diff", "--fail-on-growth", "demo:hsa", str(tmp_path / "empty")]) == 2
    assert "no code object" in capsys.readouterr().err


def test_a_long_listing_is_cut_short(capsys, changed):
    path = changed("demo:hsa", f"saxpy/code={'000080bf' * 29}")
    main(["diff", "demo:hsa", path])
    assert "more, which --all-lines lists" in capsys.readouterr().out
    main(["diff", "demo:hsa", path, "--all-lines"])
    assert capsys.readouterr().out.count("s_nop 0") == 29


def test_a_selector_compares_that_part_alone(cli, image, tmp_path):
    cli("set", image, "NUM_GPRS=5", "header/e_version=2", "-o", other := tmp_path / "other")
    status, out, _ = cli("diff", image, other, "PROGINFO")
    assert (status, out) == (1, "encoding0/notes/PROGINFO/SQ_PGM_RESOURCES_PS/NUM_GPRS  3 → 5\n")
    assert cli("diff", image, other, "code") == (0, "", "The selected parts are the same.\n")
    assert "NUM_GPRS" in cli("diff", image, other, "kernels/kernel").out
    assert cli("diff", image, other, "nowhere").status == cli("diff", image, other, "code", "--resources").status == 2


def test_each_file_may_have_its_own_selector(cli):
    out = cli("diff", "demo:hsa", "demo:hsa", "saxpy/descriptor=block_sum/descriptor").out
    assert ".rodata/block_sum.kd/group_segment_fixed_size  0 → 1024" in out
