"""Seeded mutations of the project's own samples, through decoding, reports and edits.

    python -m tests.fuzzing FIRST_SEED COUNT [--text]

runs a long campaign under caps on time and memory. One seed always gives the same input and the same steps.
"""

import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

import pytest

import calview
from calview.core.node import INTERNAL_ERROR
from calview.core.search import Query, walk_from
from calview.core.walking import find_all, locate, walk
from calview.demo import DEMOS
from calview.formats.model.kernel import Amount
from calview.formats.model.listing import Code
from calview.formats.offload.zip_archive import Member
from calview.reports import kernels
from calview.reports.check import check_document, findings_near
from calview.reports.diff import compare
from calview.reports.registers import register_row, register_values
from calview.reports.targets import Inventory, surroundings
from calview.reports.tree import describe
from tests import text_fuzzing
from tests.containers import amdcl2_container, gallium_container, opencl_container
from tests.packages import kpack_marker, zipped
from tests.recipes import NAMES, recipe
from tests.support import run
from tests.trees import bytes_of, open_data

_SECONDS_FOR_ONE = 10
_MEMORY = 1 << 30
_EDGES = (0, 1, 2, 3, 4, 7, 8, 15, 16, 64, 0x7F, 0x80, 0xFF, 0x100, 0xFFFF, 0x7FFFFFFF, 2**31, 2**32 - 8, 2**63, -1, -4)
_TEXTS = (
    "0",
    "1",
    "200",
    "70000",
    "-1",
    "0xFFFFFFFF",
    "true",
    "1.5",
    "v3",
    "",
    "x" * 300,
    "é\x1b[/x]",
    "raw:255",
    "s_nop 0",
)
_ENTRIES = ("0x2E13=1", "0x80001234=7", ".key=value", "key=[1, 2]", "5", "=", '{"a": 1}')


def _packages(files):
    """In a zip whose members are stored, a mutation reaches what lies in them, and files that lead to other files."""
    with tempfile.TemporaryDirectory() as folder:
        marker = Path(folder, "marker")
        marker.write_bytes(kpack_marker("../.kpack/hip_@GFXARCH@.kpack"))
        split = {}
        for name, section in (("libhip.so", ".rocm_kpack_ref"), ("hip.dll", ".kpackrf")):
            run("llvm-objcopy-22", f"--add-section={section}={marker}", recipe(name), Path(folder, name))
            split[f"lib/{name}"] = Path(folder, name).read_bytes()
    archive = {".kpack/hip_gfx1100.kpack": files["zstd.kpack"]}
    thin = {name: files[name] for name in ("libhip-thin.a", "host.o", "hip-a.o", "v5.o", "hip-c.o")}
    wheel = {"a/k.hsaco": files["v5.hsaco"], "a/b/libhip.so": files["libhip.so"], "a.dist-info/WHEEL": "Tag: any"}
    packages = {f"split {name}": zipped({name: data} | archive, zipfile.ZIP_STORED) for name, data in split.items()}
    return packages | {"thin": zipped(thin, zipfile.ZIP_STORED), "wheel": zipped(wheel), "marker": split["lib/hip.dll"]}


def _ranges_of(node):
    """In the file. A zip has no nodes for the fields of its headers, and a stored member's count from its own start."""
    member = node.nearest(Member)
    if node is member:
        return [(node.offset + at, 2) for at in range(0, 30, 2)] + [(node.offset, node.size)]
    if node.name == "zip_directory":
        return [(at, 2) for at in range(node.offset, node.end - 1, 2)]
    if not node.size or node.is_view or not (node.is_leaf or node.editable):
        return []
    if member and node.source.packed_in is member and member.size > node.source.content.size:
        return [(member.end - node.source.content.size + node.offset, node.size)]
    return [] if node.file_offset is None else [(node.offset, node.size)]


@cache
def samples():
    """Each with the ranges of its leaves, grouped by name so that a rare field is hit as often as a common one."""
    files = {name: bytes_of(calview.open(name)) for name in DEMOS}
    files |= {"gcn container": opencl_container(), "evergreen container": opencl_container(is_gcn=False)}
    with suppress(pytest.skip.Exception):
        files |= {name: recipe(name).read_bytes() for name in NAMES}
        files |= {
            "amdcl2": amdcl2_container(files["v2-bonaire.o"]),
            "gallium": gallium_container(files["mesa-kernel.elf"]),
        }
        files |= _packages(files)
    found = []
    for name, data in files.items():
        leaves = {}
        for node in walk(open_data(data).root, lambda node: not node.is_view):
            if ranges := _ranges_of(node):
                # A zip's own fields would otherwise be two groups among the hundreds in its members.
                is_zip = isinstance(node, Member) or node.name == "zip_directory"
                for group in range(12 if is_zip else 1):
                    leaves.setdefault((node.name.rstrip("0123456789abcdefx_"), group), []).extend(ranges)
        found.append((name, data, list(leaves.values())))
    return found


def mutate(data, leaves, chance):
    data, places = bytearray(data), []
    for _ in range(chance.choice((1, 1, 2, 3, 6))):
        offset, size = chance.choice(chance.choice(leaves))
        if size > 8:
            offset, size = offset + chance.randrange(size), chance.choice((1, 1, 4))
        old = int.from_bytes(data[offset : offset + size], "little")
        near = old + chance.choice((-8, -4, -1, 1, 4, 8, 64))
        flipped, other = old ^ 1 << chance.randrange(8 * size), chance.choice(chance.choice(leaves))[0]
        number = chance.choice((chance.choice(_EDGES), near, flipped, other, len(data) - 2, chance.getrandbits(64)))
        data[offset : offset + size] = (number % (1 << 8 * size)).to_bytes(size, "little")
        places.append(offset)
    if chance.random() < 0.12:
        at = chance.choice(places)
        stop = chance.choice((len(data), at + chance.randrange(1, 40)))
        data[at:stop] = chance.choice((b"", b"", data[at:stop] * 2))
    return bytes(data), [offset for offset in places if offset < len(data)]


def look_at(node):
    """What the explorer asks of a node, none of which may fail."""
    assert INTERNAL_ERROR not in (node.error or ""), f"{node.path}: {node.error}"
    return describe(node), node.label, node.text, node.allowed, node.spans, node.leads_to, node.choices


def glance(node, chance, depth):
    """A node and a few of its descendants."""
    look_at(node)
    seen = [node]
    children = node.children
    for child in children if isinstance(children, list) else ():
        assert INTERNAL_ERROR not in (child.error or ""), f"{child.path}: {child.error}"
    for index in chance.sample(range(len(children)), min(len(children), 3) if depth else 0):
        seen += glance(children[index], chance, depth - 1)
    return seen


def _listings(root):
    return [list(code.lines()) for code in find_all(root, Code)]


def _check(root):
    for finding in filter(None, check_document(root)):
        assert INTERNAL_ERROR not in finding.message, finding


def _search(root):
    query = Query("vgpr")
    return [query.matches(node) for node in islice(walk_from(root, query.may_be_in), 400)]


_REPORTS = (
    lambda root, _: [register_row(node) for node in register_values(root)],
    lambda root, _: kernels.rows_under(root, kernels.Query()),
    lambda root, _: Inventory("", "", surroundings(root)).summary,
    lambda root, _: _check(root),
    lambda root, original: list(compare(open_data(original).root, root)),
    lambda root, _: _listings(root),
    lambda root, _: _search(root),
    lambda root, _: [look_at(node) for node in islice(walk(root, lambda node: not node.is_bulk), 300)],
)


def exercise(seed):
    chance = random.Random(seed)
    # LLVM makes most of the samples, so the first few, which are CAL images, are drawn more often.
    _, original, leaves = chance.choice(samples()[: 5 if chance.random() < 0.15 else None])
    data, places = mutate(original, leaves, chance)
    document = open_data(data)
    root = document.root
    assert root.summary and root.notice is not None
    seen = glance(root, chance, 1) + glance(root.landmark(), chance, 2)
    for offset in places:
        lineage = locate(root, offset).lineage()
        seen += [node for holder in lineage[:-1] for node in glance(holder, chance, 0)] + glance(lineage[-1], chance, 2)
    list(chance.choice(seen).facts())
    with suppress(calview.CalviewError):
        chance.choice(_REPORTS)(root, original)
    _edit(document, seen, chance)
    document.undo()
    assert bytes_of(document) == data


def _edit(document, seen, chance):
    amounts = [node for node in seen if isinstance(node, Amount)]
    node = chance.choice(
        amounts if amounts and chance.random() < 0.3 else [node for node in seen if node.editable] or seen
    )
    with suppress(calview.CalviewError):
        action = chance.random()
        if action < 0.7:
            document.set(node, chance.choice(_TEXTS))
        elif action < 0.85:
            document.insert(node, chance.choice(_ENTRIES))
        else:
            document.remove(node)
        for changed in document.differences().ranges[:2]:
            if changed.offset < document.content.size:
                look_at(edited := locate(document.root, changed.offset))
                findings_near([edited] * (chance.random() < 0.2))


def _out_of_time(*_):
    raise SystemExit(f"took more than {_SECONDS_FOR_ONE} s of CPU")


def campaign(first, count, exercise, samples):
    """Prints the first seed that shows each kind of fault."""
    samples()
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    signal.signal(signal.SIGVTALRM, _out_of_time)
    faults, slowest = Counter(), (0, 0)
    for seed in range(first, first + count):
        start = time.process_time()
        signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS_FOR_ONE)
        try:
            exercise(seed)
        except (Exception, SystemExit) as fault:
            frames = [
                f"{frame.filename.rpartition('calview/')[2]}:{frame.lineno}"
                for frame in traceback.extract_tb(fault.__traceback__)
            ]
            kind = (type(fault).__name__, *frames[-4:], str(fault).partition(INTERNAL_ERROR)[2][:30])
            faults[kind] += 1
            if faults[kind] == 1:
                print(
                    f"seed {seed}: {type(fault).__name__}: {str(fault)[:200]}\n    {' '.join(frames[-5:])}", flush=True
                )
        slowest = max(slowest, (time.process_time() - start, seed))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
    print(f"{count} inputs, {faults.total()} faults, peak {peak} MB")
    print(f"slowest: seed {slowest[1]}, {slowest[0]:.2f} s; all: {time.process_time():.0f} s")
    return bool(faults)


if __name__ == "__main__":
    kind = (text_fuzzing.exercise, text_fuzzing.samples) if "--text" in sys.argv else (exercise, samples)
    sys.exit(campaign(*map(int, sys.argv[1:3]), *kind))
