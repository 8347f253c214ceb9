import json
import shlex

from calview.cli.main import main
from tests.reports.planting import edited


def faulty(tmp_path, fault):
    return str(edited("demo:hsa", fault).save(tmp_path / "faulty"))


def test_sound_files(capsys):
    assert main(["check", "demo:hsa", "demo:cal", "demo:unknown"]) == 0
    assert capsys.readouterr().out == "No problems in 3 files.\n"


def test_an_error_as_json(capsys, tmp_path):
    path = faulty(tmp_path, "saxpy/.vgpr_count=99")
    assert main(["check", "--json", path]) == 1
    (row,) = json.loads(capsys.readouterr().out)
    assert (row["file"], row["severity"]) == (path, "error") and "99" in row["message"]
    assert main(["get", path, row["path"]]) == 0


def test_the_printed_mend_can_be_given_to_set(capsys, tmp_path):
    path = faulty(tmp_path, "saxpy/.vgpr_count=99")
    main(["check", path])
    mend = capsys.readouterr().out.partition("To mend it, set ")[2].splitlines()[0]
    assert main(["set", path, "-i", *shlex.split(mend)]) == 0
    assert main(["check", "--strict", path]) == 0


def test_warnings_fail_only_if_strict(tmp_path):
    path = faulty(tmp_path, "saxpy/kernarg_size=8")
    assert (main(["check", path]), main(["check", "--strict", path])) == (0, 1)


def test_what_cannot_be_checked_does_not_pass(capsys, tmp_path):
    (tmp_path / "text").write_text("words")
    assert main(["check", str(tmp_path / "text")]) == main(["check", str(tmp_path / "missing")]) == 2
    assert not capsys.readouterr().out
