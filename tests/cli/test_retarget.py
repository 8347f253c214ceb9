import json

import calview
from calview.cli.main import main


def test_it_says_what_changed_and_that_the_code_did_not(capsys, tmp_path):
    assert main(["retarget", "demo:hsa", "gfx90a:xnack+", "--json", "-o", str(tmp_path / "out")]) == 0
    out, err = capsys.readouterr()
    assert [row["path"].rpartition("/")[2] for row in json.loads(out)] == ["xnack", "amdhsa.target"]
    assert "not translated" in err
    assert str(calview.open(tmp_path / "out").root.target) == "gfx90a:xnack+"


def test_a_refusal_writes_nothing(capsys, tmp_path):
    assert main(["retarget", "demo:hsa", "gfx1030", "-o", str(tmp_path / "out")]) == 2
    assert "--force" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
