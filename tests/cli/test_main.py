import os
import subprocess
import sys

import pytest

import calview
from calview.cli.main import COMMANDS
from tests.support import run
from tests.trees import bytes_of

HOSTILE = "\x1b[31m\n"


def calview_process(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], text=True, capture_output=True, **options)


def test_version():
    assert calview_process("-m", "calview", "--version").stdout == f"calview {calview.__version__}\n"


def test_a_small_command_imports_no_interface():
    imports = calview_process("-X", "importtime", "-m", "calview", "get", "demo:hsa", "saxpy/.vgpr_count").stderr
    assert "msgpack" in imports and not any(heavy in imports for heavy in ("textual", "rich", "yaml", "tomlkit"))
    assert "calview.isa.gcn" not in imports


@pytest.mark.parametrize(
    ("command", "name", "cause"),
    [
        (command, name, cause)
        for command in [(), ("dump",), ("regs",), ("disasm",)]
        for name, cause in [("gone.elf", "no such file"), (".", "folder"), ("pipe", "not a regular file")]
        if command or name != "."
    ],
)
def test_what_cannot_be_read_gets_one_line(cli, tmp_path, command, name, cause):
    os.mkfifo(tmp_path / "pipe")
    status, out, err = cli(*command, tmp_path / name)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Give a FILE"),
        (["regz", "demo:cal"], "Did you mean regs"),
        (["get", "demo:cal"], "SELECTOR"),
        (["regs", "demo:cal", "--gpu", "bonair"], "Bonaire"),
        (["demo:nothing"], "demo:cal"),
        (["dump", "demo:cal", "--depth", "-1"], "--depth"),
        (["get", "demo:cal", "notes"], "no value of its own"),
    ],
)
def test_bad_usage_gets_one_line(cli, arguments, cause):
    status, out, err = cli(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err


def test_without_a_terminal_a_summary_is_printed(cli):
    out = cli("--demo").out
    assert "CAL image · RV770" in out and "SQ_PGM_RESOURCES_PS" in out and "generated" in out


def test_options_may_come_before_the_command(cli):
    assert cli("--gpu", "Evergreen", "regs", "demo:cal", "--json").json[1]["name"] == "SQ_PGM_RESOURCES_PS"


def test_a_closed_pipe_is_no_error():
    done = subprocess.run(
        f"{sys.executable} -m calview dump demo:hsa --json | head -c 1", shell=True, capture_output=True
    )
    assert (done.stdout, done.stderr) == (b"{", b"")


@pytest.mark.parametrize("command", [[], ["dump"], ["regs"], ["kernels"], ["disasm"], ["check"], ["targets"]])
def test_names_from_the_file_never_reach_the_terminal_raw(cli, tmp_path, command):
    path = tmp_path / f"file{HOSTILE}"
    path.write_bytes(bytes_of(calview.open("demo:hsa")).replace(b"block_sum", f"[/x]{HOSTILE}"[:9].encode()))
    _, out, err = cli(*command, path)
    assert out and "\x1b" not in out + err


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_knows_every_command(cli, shell):
    script = cli("completion", shell).out
    assert all(word in script for word in (*COMMANDS, "bonaire", "dry-run"))


@pytest.mark.parametrize(
    ("line", "expected"), [("ker", "kernels"), ("set x --dry", "--dry-run"), ("regs --gpu tahi", "tahiti")]
)
def test_bash_completes(cli, line, expected):
    ask = f'COMP_WORDS=(calview {line}); COMP_CWORD={len(line.split())}; _calview; echo "${{COMPREPLY[@]}}"'
    assert run("bash", "-c", cli("completion", "bash").out + ask).strip() == expected
