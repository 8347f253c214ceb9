"""Measure calview beside a peer for each job, in one run, and print the ratios as a Markdown table.

python scripts/benchmark [--library librocsparse.so.0.1] [GROUP...]
"""

import argparse
import compileall
import os
import sys
import tempfile
from pathlib import Path

from library import Library
from measuring import Terminal, interleaved, run

import calview

CALVIEW = Path(sys.executable).with_name("calview")
PEERS = (sys.executable, Path(__file__).with_name("peers.py"))
PACKAGE = Path(calview.__file__).parent
SMALL = PACKAGE / "demo" / "kernels.hsaco"
UP, DOWN, PAGE_DOWN, ESCAPE = "\x1b[A", "\x1b[B", "\x1b[6~", "\x1b"


def report(job, ours, peer_name, peer, goal, memory_goal=None):
    def shown(cost):
        time = f"{cost.seconds:.2f} s" if cost.seconds >= 1 else f"{cost.seconds * 1000:.3g} ms"
        return f"{time}, {cost.megabytes:.0f} MB"

    ratio = ours.seconds / peer.seconds
    holds = ratio <= goal and (memory_goal is None or ours.megabytes <= memory_goal)
    goals = f"{goal:.2g}" + (f", {memory_goal:.0f} MB" if memory_goal else "")
    cells = (job, shown(ours), peer_name, shown(peer), f"{ratio:.2f}", goals, "yes" if holds else "**no**")
    print("|", " | ".join(cells), "|", flush=True)


def explorer(*arguments):
    return Terminal(CALVIEW, *arguments, ready=["Structure", "quit"])


def first_frame(terminal):
    with terminal:
        return terminal.first_frame


def start_up(library):
    files = {"`demo:cal`": "demo:cal", "a small HSA file": SMALL} | ({"the library": library.path} if library else {})
    empty, get, *frames = interleaved(
        15,
        lambda: first_frame(Terminal(*PEERS, "empty", ready=["ready"])),
        lambda: run(CALVIEW, "get", SMALL, "saxpy/.vgpr_count"),
        *(lambda file=file: first_frame(explorer(file)) for file in files.values()),
    )
    for name, frame in zip(files, frames, strict=True):
        report(f"First frame, {name}", frame, "empty Textual app", empty, 1.3, 150)
    report("`get`, a small HSA file", get, "empty Textual app", empty, 0.5)


def keys(library):
    places = {"`demo:cal`": ("demo:cal", "SQ_PGM_RESOURCES_PS")}
    if library:
        places["deep in the library"] = (library.path, f"{library.kernel_path}/descriptor/COMPUTE_PGM_RSRC1")
    for name, (file, register) in places.items():
        with Terminal(*PEERS, "minimal", ready=["ready"]) as minimal:
            peer = minimal.cost_of(([DOWN] * 15 + [UP] * 15) * 2)
        with explorer(file, "--at", register) as terminal:
            costs = {"Cursor move": terminal.cost_of(([DOWN] * 10 + [UP] * 10) * 2), "Fold": terminal.cost_of(" " * 30)}
            for key in (DOWN, DOWN, "e"):
                terminal.press(key)
            costs["Keystroke in the edit prompt"] = terminal.cost_of(["1", *["2", "\x7f"] * 15])
            terminal.press(ESCAPE, quiet=0.5)
            terminal.press("\t")
            costs["Page of hex"] = terminal.cost_of([PAGE_DOWN] * 30)
        for job, cost in costs.items():
            report(f"{job}, {name}", cost, "cursor move in a minimal app", peer, 2)


def libraries(library):
    ours, peer = interleaved(
        11, lambda: run(CALVIEW, "targets", library.path), lambda: run("llvm-readelf-22", "--offloading", library.path)
    )
    report("`targets`", ours, "`llvm-readelf --offloading`", peer, 1, peer.megabytes / 10)

    def written(*command):
        cost = run(*command)
        Path("out.so").unlink()
        return cost

    ours, peer = interleaved(
        3,
        lambda: written(CALVIEW, "set", library.path, f"{library.kernel_path}/lds=8", "-o", "out.so"),
        lambda: written("sh", "-c", 'cp "$0" out.so && sync out.so', library.path),
    )
    report("Patch a value and save", ours, "`cp` and `sync`", peer, 1.5)

    def with_llvm(*command):
        with library.extracted() as (cost, files):
            return cost + run(*command, *files)

    ours, peer = interleaved(
        3, lambda: run(CALVIEW, "kernels", "--json", library.path), lambda: with_llvm("llvm-readelf-22", "--notes")
    )
    report("`kernels --json`", ours, "LLVM: extract, read notes", peer, 1 / 3, 300)


def code(library):
    def with_llvm():
        with library.extracted() as (cost, _):
            return cost + run("llvm-objdump-22", f"--disassemble-symbols={library.kernel}", library.holder)

    ours, peer = interleaved(3, lambda: run(CALVIEW, "disasm", library.path, "--kernel", library.kernel), with_llvm)
    report("`disasm`, one kernel by name", ours, "LLVM: extract, disassemble", peer, 1)
    ours, peer = interleaved(
        3, lambda: run(CALVIEW, "disasm", library.largest), lambda: run("llvm-objdump-22", "-d", library.largest)
    )
    report(f"`disasm`, {library.largest.stat().st_size / 1e6:.0f} MB code object", ours, "`llvm-objdump -d`", peer, 3)


GROUPS = {"start": start_up, "keys": keys, "libraries": libraries, "code": code}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", metavar="GROUP", nargs="*", help=f"of {', '.join(GROUPS)}; all by default")
    parser.add_argument("--library", type=Path, help="a HIP library; without one, only the small files are measured")
    arguments = parser.parse_args()
    path = arguments.library and arguments.library.resolve()
    # pip does this for a wheel, but not for an editable install.
    compileall.compile_dir(PACKAGE, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_STATE_HOME=folder)
        library = path and Library(path)
        print("| Job | calview | Peer | The peer's cost | Ratio | Goal | Holds |\n|---|---|---|---|---|---|---|")
        for name in arguments.groups or GROUPS:
            if library or name in ("start", "keys"):
                GROUPS[name](library)


main()
