import sys

from calview.cli.table import print_table


def test_numbers_align_right_and_text_stays_text(capsys):
    print_table(["name", "n"], [("a\x1b{0}", 5), ("b", None), ("c", 1234)])
    assert capsys.readouterr().out.splitlines() == [
        "name         n",
        "a\\x1b{0}     5",
        "b            -",
        "c         1234",
    ]


def test_only_a_terminal_cuts_the_widest_column(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setenv("NO_COLOR", "1")
    print_table(["name", "n"], [("x" * 200, 5)])
    assert "x" * 200 in capsys.readouterr().out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(["name", "n"], [("x" * 200, 5)])
    assert capsys.readouterr().out.splitlines()[1] == "x" * 36 + "…  5"
