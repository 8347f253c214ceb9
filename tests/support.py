"""Finding what some tests need and a bare machine lacks: LLVM, the corpus and the reference tables."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
CORPUS = Path(os.environ["CALVIEW_CORPUS"]).expanduser() if os.environ.get("CALVIEW_CORPUS") else None
_NO_CORPUS = "needs the corpus of real files: set CALVIEW_CORPUS"


def missing(what):
    """Skip for want of a judge, except where all of them are meant to be installed."""
    if os.environ.get("CALVIEW_REQUIRE_TOOLS"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"needs {what}")


def tool(name):
    return shutil.which(name) or missing(name)


def run(name, *arguments, **options):
    """Run an outside tool and return what it printed."""
    options = {"capture_output": True, "text": True, "errors": "replace", "timeout": 300} | options
    done = subprocess.run([tool(name), *map(str, arguments)], **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def corpus_files(*patterns):
    """Parameters for a test: the matching corpus files, or one skip."""
    if CORPUS is None:
        return [pytest.param(None, marks=pytest.mark.skip(reason=_NO_CORPUS), id="corpus")]
    paths = sorted({path for pattern in patterns for path in CORPUS.glob(pattern)})
    return [pytest.param(path, id=path.name) for path in paths]


def corpus_file(name):
    if CORPUS is None or not (CORPUS / name).exists():
        pytest.skip(_NO_CORPUS)
    return CORPUS / name


def shared_file(name):
    """A table of expected results. They describe other people's files, so they stay outside the project too."""
    path = Path(os.environ.get("CALVIEW_REFERENCE", ROOT.parent / "shared")) / name
    if not path.exists():
        pytest.skip(f"needs the reference table {name}: set CALVIEW_REFERENCE")
    return path


def system_library(name):
    """A shared library that Debian installed, such as librocrand.so.1."""
    found = sorted(Path("/usr/lib").glob(f"*/{name}"))
    return found[0].resolve() if found else missing(name)
