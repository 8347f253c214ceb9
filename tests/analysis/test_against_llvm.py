"""The graph, the loops, the live registers and the waits, against what LLVM knows of code that it compiled."""

import random
import re

import pytest

import calview
from calview.analysis.liveness import Needed, Pressure
from calview.analysis.waits import Waits
from calview.isa.gcn.register_sets import SGPRS, VGPRS, names_in
from calview.reports.check import check_document
from tests.analysis.compiling import (
    GPUS,
    SHORT_REACH,
    address_map,
    compiled,
    from_assembly,
    functions_in,
    llc,
    machine_blocks,
    new_file,
)
from tests.support import run

VARIANTS = [(gpu,) for gpu in GPUS] + [(gpu, SHORT_REACH) for gpu in ("gfx900", "gfx1200", "gfx1250")]
variants = pytest.mark.parametrize("variant", VARIANTS, ids=" ".join)


def jumps_of(edges):
    """Without the edges that merely fall through, since LLVM also ends blocks where nothing branches."""
    return {(end, target) for end, target in edges if end != target}


@variants
def test_edges_are_those_of_the_address_map(variant):
    path, theirs = address_map(*variant)
    for name, function in functions_in(path).items():
        routine, blocks = function.routine, theirs[name]
        ends = [*routine.starts[1:], routine.size]
        ours = {
            (ends[block.stop - 1], routine.starts[to.first]) for block in routine.graph.order for to in block.successors
        }
        # A block of LLVM's may end in two branches, and may be followed by padding.
        last = {start: start + size for start, size, _ in blocks}
        following = dict(zip(last.values(), [*list(last)[1:], None], strict=True))
        ours = {(min(stop for stop in last.values() if stop >= end), to) for end, to in jumps_of(ours)}
        expected = {(start + size, to) for start, size, successors in blocks for to in successors}
        assert {edge for edge in ours if following[edge[0]] != edge[1]} == {
            edge for edge in jumps_of(expected) if following[edge[0]] != edge[1]
        }, name
        assert not routine.unresolved


@variants
def test_loops_are_llvms(variant):
    path, theirs = address_map(*variant)
    comments = dict(re.findall(r"^(\w+): +; @\1$(.*?)^\.Lfunc_end", llc(*variant), re.M | re.S))
    for name, function in functions_in(path).items():
        routine, texts = function.routine, re.split(r"^(?:; %bb\.\d+|\.LBB\d+_\d+):", comments[name], flags=re.M)[1:]
        for (start, size, _), text in zip(theirs[name], texts, strict=True):
            header = re.search(r"Loop Header: Depth=(\d+)", text)
            depth = header or re.search(r"in Loop: Header=\w+ Depth=(\d+)", text)
            block = routine.graph.block_of(routine.index_at(start)) if size else None
            if block:
                assert routine.loops.depth_of(block) == (int(depth[1]) if depth else 0), (name, start)
                assert not header or routine.loops.innermost[block].header.first == routine.index_at(start)


def live_in(block):
    """A tuple may carry a mask, with two bits for each register."""
    names = set()
    for registers, mask in re.findall(r"\$(\w+)(?::0x(\w+))?", "".join(re.findall(r"liveins: (.*)", block))):
        parts = [file + number for file, number in re.findall(r"([vas])gpr(\d+)", registers)]
        names |= {name for at, name in enumerate(parts) if not mask or int(mask, 16) >> 2 * at & 3}
        names |= {"vcc": {"vcc_lo"}, "vcc_lo": {"vcc_lo"}, "scc": {"scc"}, "m0": {"m0"}}.get(registers, set())
    return names


@variants
def test_nothing_that_llvm_keeps_live_is_safe_to_overwrite(variant):
    (path, theirs), mir = address_map(*variant), machine_blocks(*variant)
    for name, function in functions_in(path).items():
        routine = function.routine
        needed = Needed(routine, Waits(routine))
        for (start, size, _), block in zip(theirs[name], mir[name], strict=True):
            if size:
                assert live_in(block) - set(names_in(needed.before(routine.index_at(start)))) == set(), (name, start)


@pytest.mark.parametrize("gpu", GPUS)
def test_the_peak_is_within_what_llvm_allocated(gpu):
    for function in functions_in(compiled(gpu)).values():
        if function.kernel and function.kernel.name != "calls":
            pressure, usage = Pressure(function.routine), function.kernel.usage
            assert 0.4 * function.routine.highest("v") <= pressure.peak(VGPRS)[0] <= usage.vgprs
            assert 2 <= pressure.peak(SGPRS)[0] <= usage.sgprs


@variants
@pytest.mark.parametrize("link", [True, False], ids=["linked", "relocatable"])
def test_compiled_code_has_no_findings(variant, link):
    assert list(filter(None, check_document(calview.open(compiled(*variant, link=link)).root))) == []


def without_line(lines, index):
    return "\n".join([*lines[:index], *lines[index + 1 :], ""])


@pytest.mark.parametrize("gpu", ["gfx803", "gfx942", "gfx1030", "gfx1200", "gfx1250"])
def test_deleted_waits_are_found(gpu):
    """Those that LLVM puts back."""
    mir = re.sub(r".*scavengeFI.*\n", "", llc(gpu, "-stop-after=si-insert-waitcnts"))
    lines = (re.sub(r"(implicit\S*( killed| dead)? \$vcc)_lo", r"\1", mir)).splitlines()
    waits = [index for index, line in enumerate(lines) if re.match(r" +S_WAIT(CNT|_\w+CNT) ", line)]
    needed = found = 0
    for index in random.Random(gpu).sample(waits, 12):
        text = without_line(lines, index)
        options = ("llc-22", f"-mcpu={gpu}", "-relocation-model=pic", "-x", "mir")
        again = run(*options, "-run-pass=si-insert-waitcnts", "-o", "-", input=text)
        if again.count("S_WAIT") > text.count("S_WAIT"):
            run(*options, "-start-after=si-insert-waitcnts", "-filetype=obj", "-o", path := new_file(".o"), input=text)
            needed += 1
            found += any(one and one.rule == "missing-wait" for one in check_document(calview.open(path).root))
    assert needed >= 8 and found >= needed - 1


@pytest.mark.parametrize("gpu", ["gfx908", "gfx90a", "gfx942", "gfx950"])
def test_deleted_wait_states_are_found(gpu):
    """Without xnack, since LLVM also breaks up runs of loads for that, which is no matter of wait states."""
    lines = llc(gpu, "-mattr=-xnack").splitlines()
    nops = [index for index, line in enumerate(lines) if line.startswith("\ts_nop")]
    paths = [from_assembly(gpu, without_line(lines[2:], index - 2), link=False) for index in nops[:12]]
    found = [any(one and one.rule == "hazard" for one in check_document(calview.open(path).root)) for path in paths]
    assert found and all(found), [
        lines[index - 2 : index + 2] for index, hit in zip(nops, found, strict=False) if not hit
    ]
