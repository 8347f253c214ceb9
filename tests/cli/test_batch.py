import sys
from argparse import Namespace

import pytest

from calview.cli import batch
from calview.core.errors import CalviewError


def batch_of(*paths):
    return batch.Batch(Namespace(paths=list(map(str, paths)), gpu=None, names=[], no_builtin_names=False))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_slow_job_shows_progress_only_on_a_terminal(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr(batch, "_SECONDS_BEFORE_PROGRESS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    assert batch_of("demo:hsa").collect(lambda document: [document.name]) == ["demo:hsa"]
    output, remarks = capsys.readouterr()
    assert not output
    assert ("Reading" in remarks) == is_terminal


def test_a_report_that_fails_on_one_file_goes_on_to_the_next(capsys):
    def report(document):
        if document.name == "demo:hsa":
            raise CalviewError("It broke.")
        yield document.name

    files = batch_of("demo:hsa", "demo:cal")
    assert files.collect(report) == ["demo:cal"]
    assert files.status() == 2
    assert capsys.readouterr().err == "calview: demo:hsa: It broke.\n"


def test_a_folder_with_no_gpu_file_says_so(tmp_path, capsys):
    (tmp_path / "text").write_text("words")
    assert batch_of(tmp_path).collect(lambda document: [document.name]) == []
    assert "No AMD GPU file" in capsys.readouterr().err
