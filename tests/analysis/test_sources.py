"""Source lines and inlined frames, against llvm-symbolizer."""

import json
from pathlib import Path

import pytest

from calview.reports.sources import frames_of
from tests.analysis.compiling import compiled, functions_in
from tests.support import run


@pytest.mark.parametrize("link", [True, False], ids=["linked", "relocatable"])
@pytest.mark.parametrize("flags", [("-g",), ("-gdwarf-4",), ("-gline-tables-only",)], ids=" ".join)
@pytest.mark.parametrize("gpu", ["gfx803", "gfx942", "gfx1200"])
def test_lines_are_llvms(gpu, flags, link):
    path = compiled(gpu, clang=flags, link=link)
    ours, addresses = [], []
    for function in functions_in(path).values():
        addresses += (hex(function.code.address + start) for start in function.routine.starts)
        ours += frames_of(function.code, function.routine.starts)
    listed = json.loads(run("llvm-symbolizer-22", f"--obj={path}", "--output-style=JSON", *addresses))
    theirs = [[(Path(one["FileName"]).name, one["Line"]) for one in row["Symbol"]] for row in listed]
    theirs = [frames if frames[0][1] else [] for frames in theirs]
    assert [[(Path(one.file).name, one.line) for one in frames] for frames in ours] == theirs
    assert max(map(len, ours)) > 1
