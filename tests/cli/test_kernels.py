import csv
import io
import json
import sys

import pytest

import calview
from calview.cli.main import main
from tests.recipes import recipe
from tests.reports.planting import opened
from tests.support import system_library
from tests.trees import bytes_of


def rows(capsys, *arguments):
    assert main(["kernels", "--json", *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)


def renamed(tmp_path, name):
    (path := tmp_path / "renamed").write_bytes(bytes_of(opened("demo:hsa")).replace(b"block_sum", name))
    return path


def test_json(capsys):
    hsa, _, cal = rows(capsys, "demo:hsa", "demo:cal")
    expected = {"file": "demo:hsa", "path": "kernels/saxpy", "name": "saxpy", "demangled": "saxpy", "gpu": "gfx90a"}
    expected |= {"vgprs": 5, "sgprs": 10, "lds": 0, "scratch": 0, "wave_size": 64, "vgprs_allocated": 8}
    assert hsa.items() >= (expected | {"occupancy": 8, "limited_by": None}).items()
    assert hsa["wgp_mode"] is False and cal["occupancy"] is None


def test_csv_has_what_json_has(capsys):
    expected = rows(capsys, "demo:hsa", "demo:cal")
    main(["kernels", "--csv", "demo:hsa", "demo:cal"])
    found = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert found == [{key: "" if value is None else str(value) for key, value in row.items()} for row in expected]


@pytest.mark.parametrize("name", [b"=cmd|'/c'", b"+1+2+3+45", b" @SUM(A1)", b"\t=1,\n=2+3", b'a;"=1+2+3', b"-1+2+3+45"])
def test_no_cell_is_a_formula(capsys, tmp_path, name):
    main(["kernels", "--csv", str(renamed(tmp_path, name))])
    text = capsys.readouterr().out
    cells = [cell for mark in ",;" for row in csv.reader(io.StringIO(text), delimiter=mark) for cell in row]
    assert text.count("\n") == 3
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]


def test_a_hostile_name_stays_text(capsys, tmp_path):
    path = renamed(tmp_path, b'\x1b[2J"\\\xffNo')
    assert rows(capsys, path)[1]["name"] == '\x1b[2J"\\\udcffNo'
    main(["kernels", str(path)])
    assert "\x1b" not in capsys.readouterr().out


def test_sorting_puts_the_worst_first(capsys):
    def names(*options):
        return [row["name"] for row in rows(capsys, "demo:cal", "demo:hsa", *options)]

    assert names("--sort", "lds") == ["block_sum", "saxpy", "kernel"]
    assert names("--sort", "lds", "--reverse") == ["saxpy", "block_sum", "kernel"]
    assert names("--sort", "name", "--top", "2") == ["block_sum", "kernel"]
    assert names("--sort", "occupancy", "--dynamic-lds", "8192") == ["block_sum", "saxpy", "kernel"]


def test_filters(capsys):
    (row,) = rows(capsys, recipe("libhip.so"), "--target", "gfx906:xnack-", "--name", "THIRD")
    assert (row["demangled"], row["gpu"]) == ("third(int*)", "gfx906")
    assert rows(capsys, "demo:hsa", "--target", "gfx90a:xnack+") == []


@pytest.mark.parametrize("columns", [60, 80, 200])
def test_long_names_fit_the_terminal_and_stay_apart(capsys, monkeypatch, columns):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("NO_COLOR", "1")
    main(["kernels", str(system_library("librocrand.so.1")), "--target", "gfx1030"])
    _, heading, *lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= columns and "Occ≤" in heading
    assert len({line[: heading.index("VGPRs")] for line in lines}) == len(lines) > 50


def test_a_bad_file_in_a_folder_is_reported_and_the_rest_go_on(capsys, tmp_path):
    data = bytes_of(opened("demo:hsa"))
    (tmp_path / "a.hsaco").write_bytes(data[:60])
    (tmp_path / "b.hsaco").write_bytes(data)
    assert main(["kernels", "--json", str(tmp_path)]) == 2
    out, err = capsys.readouterr()
    assert len(json.loads(out)) == 2 and "a.hsaco" in err
    assert main(["kernels", str(tmp_path / "a.hsaco")]) == 2


@pytest.mark.parametrize("options", ["--sort vgpr_count", "--json --csv", "--workgroup-size 0", "--target gfx1"])
def test_bad_usage(capsys, options):
    assert main(["kernels", "demo:hsa", *options.split()]) == 2
    out, err = capsys.readouterr()
    assert not out and err.count("\n") == 1


def test_a_code_object_that_is_cut_short_is_listed_with_a_warning(cli, tmp_path):
    data = calview.open("demo:hsa").root.data
    (tmp_path / "cut").write_bytes(data[:-200])
    outcome = cli("kernels", tmp_path / "cut")
    assert "saxpy" in outcome.out and "the file ends" in outcome.err


def test_the_next_step_counts_from_the_registers_in_use(cli, tmp_path):
    cli("set", "demo:hsa", "saxpy/vgprs=65", "-o", tmp_path / "k")
    assert (
        cli("kernels", tmp_path / "k", "--name", "saxpy", "--json").json[0]["next_step"] == "1 fewer VGPR gives 8 waves"
    )


def test_a_work_group_that_cannot_fit_is_pointed_out(cli, tmp_path):
    cli("set", "demo:hsa", "saxpy/vgprs=256", "-o", tmp_path / "k")
    assert "no work-group of 1024 fits" in cli("kernels", tmp_path / "k", "--workgroup-size", 1024).out


def test_a_dynamic_stack_is_marked(cli, tmp_path):
    cli("set", "demo:hsa", "saxpy/scratch=32", "saxpy/USES_DYNAMIC_STACK=1", "-o", tmp_path / "k")
    assert " 32+ " in cli("kernels", tmp_path / "k").out
    rows = cli("kernels", tmp_path / "k", "--json").json
    assert [row["name"] for row in rows if row["dynamic_stack"]] == ["saxpy"]


def test_set_warns_of_what_it_has_made_inconsistent_and_of_nothing_older(cli, tmp_path):
    first = cli("set", "demo:hsa", "saxpy/.vgpr_count=27", "-o", tmp_path / "k")
    assert first.status == 0 and "warning: COMPUTE_PGM_RSRC1/VGPRS is 0" in first.err
    assert "warning" not in cli("set", tmp_path / "k", "saxpy/lds=64", "--dry-run").err
