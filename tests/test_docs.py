"""The manual is run: each block of a page, in order, in an empty folder, and each --help example.

A `console` block shows commands after `$` and what they print, which must be so. A line of `…` stands for any lines.
"""

import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from calview.cli.main import COMMANDS
from calview.tui.keymap import COMMANDS as EXPLORER_COMMANDS
from calview.tui.keymap import Keymap
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_PRELUDE = f'calview() {{ "{sys.executable}" -m calview "$@"; }}\n'


def shell(script, folder):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    options = {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    return subprocess.run(["bash", "-ec", _PRELUDE + script], **options)


def require_same_output(block, folder):
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        printed = shell(f"export PYTHONUNBUFFERED=1; {{ {command}; }} 2>&1", folder).stdout
        lines = (r"(?:.*\n)*?" if line.strip() == "…" else re.escape(line) + r" *\n" for line in shown.splitlines())
        assert re.fullmatch("".join(lines), printed), f"$ {command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    text = page.read_text()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for language, block in re.findall(r"^```(sh|python|console)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(block, {})
            continue
        if language == "console":
            require_same_output(block, tmp_path)
            continue
        # `||` marks a command that has a finding. It must not hide a refusal.
        done = shell(block.replace(" || ", " || [ $? = 1 ] || exit 2; "), tmp_path)
        assert done.returncode == 0, block + done.stderr
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", re.sub(r"```.*?```|`.*?`", "", text, flags=re.DOTALL)):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else ()
        assert not anchor or anchor in (
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_that_a_page_names_exist(page):
    for name in re.findall(r"`([\w-]+/[\w/.-]+\.(?:py|tsv))`", page.read_text()):
        assert (ROOT / name).exists() or (ROOT / "calview" / name).exists(), name


@pytest.mark.parametrize("command", ["explore", *COMMANDS])
def test_help_has_examples_and_those_on_demos_run(command, tmp_path):
    examples = import_module(f"calview.cli.{command}").EXAMPLES.strip().splitlines()
    assert examples[0] in shell(f"calview {command.replace('explore', '')} --help", tmp_path).stdout
    for example in examples:
        done = shell(example, tmp_path)
        needs_files = re.search(r"no such file|does not exist", done.stderr, re.IGNORECASE)
        assert done.returncode in (0, 1) or needs_files, example + done.stderr


def test_the_manual_lists_every_command_and_key():
    assert all(f"`{name}" in Path(ROOT / "docs" / "commands.md").read_text() for name in COMMANDS)
    keymap, page = Keymap({}), (ROOT / "docs" / "explorer.md").read_text().replace("\\|", "|")
    for command in EXPLORER_COMMANDS.values():
        assert (
            f"| {' '.join(f'`{key}`' for key in keymap.keys_of(command.id))} | {command.title} | `{command.id}` |"
            in page
        )
