"""Measure calview beside a peer for each job, in one run, and print the ratios as a Markdown table.

python scripts/benchmark [--library librocsparse.so.0.1] [--wheel PACKAGE.whl] [GROUP...]

Each job has a limit. One that is passed is named on standard error, and the exit status is then 1.
"""

import argparse
import compileall
import os
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from library import Library, code_objects_of
from long_kernels import long_kernel
from measuring import Terminal, interleaved, median, run
from wheels import wheel_rows

import calview

CALVIEW = Path(sys.executable).with_name("calview")
PEERS = (sys.executable, Path(__file__).with_name("peers.py"))
PACKAGE = Path(calview.__file__).parent
SMALL = PACKAGE / "demo" / "kernels.hsaco"
ROCRAND = Path("/usr/lib/x86_64-linux-gnu/librocrand.so.1")
PATTERN = r"v_(fma|mul)_f64 .*, -v"
UP, DOWN, PAGE_DOWN, ESCAPE = "\x1b[A", "\x1b[B", "\x1b[6~", "\x1b"


MISSED = []


def report(job, ours, peer_name, peer, limit, memory_limit=None):
    def shown(cost):
        time = f"{cost.seconds:.2f} s" if cost.seconds >= 1 else f"{cost.seconds * 1000:.3g} ms"
        return f"{time}, {cost.megabytes:.0f} MB"

    ratio = ours.seconds / peer.seconds
    print("|", " | ".join((job, shown(ours), peer_name, shown(peer), f"{ratio:.2f}")), "|", flush=True)
    if ratio > limit:
        MISSED.append(f"{job}: a ratio of {ratio:.2f}, above {limit:.2g}")
    if memory_limit and ours.megabytes > memory_limit:
        MISSED.append(f"{job}: {ours.megabytes:.0f} MB, above {memory_limit:.0f}")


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


def report_keys(job, terminal, keys):
    """Each key is followed by one in the peer, since the machine's speed changes from second to second."""
    with Terminal(*PEERS, "minimal", ready=["ready"]) as minimal:
        terminal.wait_until_idle()
        moves = cycle([DOWN] * 15 + [UP] * 15)
        ours, peer = zip(*((terminal.cost_of(key), minimal.cost_of(next(moves))) for key in keys), strict=True)
    report(job, median(ours), "cursor move in a minimal app", median(peer), 2)


def keys(library):
    places = {"`demo:cal`": ("demo:cal", "SQ_PGM_RESOURCES_PS")}
    if library:
        places["deep in the library"] = (library.path, f"{library.kernel_path}/descriptor/COMPUTE_PGM_RSRC1")
    for name, (file, register) in places.items():
        with explorer(file, "--at", register) as terminal:
            report_keys(f"Cursor move, {name}", terminal, ([DOWN] * 10 + [UP] * 10) * 2)
            report_keys(f"Fold, {name}", terminal, " " * 30)
            for key in (DOWN, DOWN, "e"):
                terminal.press(key)
            report_keys(f"Keystroke in the edit prompt, {name}", terminal, ["1", *["2", "\x7f"] * 15])
            terminal.press(ESCAPE, quiet=0.5)
            terminal.press("\t")
            report_keys(f"Page of hex, {name}", terminal, [PAGE_DOWN] * 30)


def reading(_):
    short, long = long_kernel(10_000), long_kernel(100_000)

    def code_screen():
        with explorer(short, "--at", "long/code") as terminal:
            return terminal.first_frame + terminal.until("c", "instructions")

    empty, ours = interleaved(9, lambda: first_frame(Terminal(*PEERS, "empty", ready=["ready"])), code_screen)
    report("Code screen of 10,000 instructions, from the start", ours, "empty Textual app", empty, 3)
    with explorer(short, "--at", "long/code") as terminal:
        terminal.press("c")
        report_keys("Cursor move, code screen", terminal, [DOWN] * 60)
        report_keys("Page, code screen", terminal, [PAGE_DOWN] * 60)
    tenth, whole = interleaved(3, *(lambda file=file: run(CALVIEW, "flow", "--json", file) for file in (short, long)))
    report("`flow`, 100,000 instructions", whole, "the same, 10,000", tenth, 10)
    tenth, whole = interleaved(3, *(lambda one=one: run(CALVIEW, "disasm", "--annotate", one) for one in (short, long)))
    report("`disasm --annotate`, 100,000 instructions", whole, "the same, 10,000", tenth, 10)


def rewriting(_):
    kernel = long_kernel(100_000)
    Path("edited.s").write_text(Path("long.s").read_text().replace("long:\n", "long:\ns_nop 0\n"))
    peer, encode, asm = interleaved(
        5,
        lambda: run(
            "llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj", "edited.s", "-o", "out"
        ),
        lambda: run("sh", "-c", '"$0" encode --gpu gfx942 -o out < edited.s', CALVIEW),
        lambda: run(CALVIEW, "asm", kernel, "edited.s", "-o", "out"),
    )
    report("`encode`, 100,000 lines", encode, "`llvm-mc`", peer, 3)
    report("`asm` of those lines into their file, with its checks", asm, "`llvm-mc`", peer, 10)
    with explorer(long_kernel(10_000), "--at", "long/code/0x0000") as terminal:
        for keys in ("c", "i", "v_fma_f32 v1, v2, v3, v"):
            terminal.press(keys)
        report_keys("Keystroke in a new instruction, code screen", terminal, ["4", *["2", "\x7f"] * 15])


def libraries(library):
    ours, peer = interleaved(
        11, lambda: run(CALVIEW, "targets", library.path), lambda: run("llvm-readelf-22", "--offloading", library.path)
    )
    report("`targets`", ours, "`llvm-readelf --offloading`", peer, 1, peer.megabytes / 10)

    def written(*command):
        cost = run(*command)
        Path("out.so").unlink()
        return cost

    longer = ("--insert", f"{library.kernel_path}/code/0x0000", ".fill 2000, 4, 0xBF800000")
    ours, grown, peer = interleaved(
        3,
        lambda: written(CALVIEW, "set", library.path, f"{library.kernel_path}/lds=8", "-o", "out.so"),
        lambda: written(CALVIEW, "set", library.path, *longer, "-o", "out.so"),
        lambda: written("sh", "-c", 'cp "$0" out.so && sync out.so', library.path),
    )
    report("Patch a value and save", ours, "`cp` and `sync`", peer, 1.5)
    report("Grow a kernel by 8 kB and save", grown, "`cp` and `sync`", peer, 1.5)

    def with_llvm(*command):
        with library.extracted() as (cost, files):
            return cost + run(*command, *files)

    ours, peer = interleaved(
        3, lambda: run(CALVIEW, "kernels", "--json", library.path), lambda: with_llvm("llvm-readelf-22", "--notes")
    )
    report("`kernels --json`", ours, "LLVM: extract, read notes", peer, 1 / 3, 300)
    ours, peer = interleaved(
        1,
        lambda: run(CALVIEW, "get", library.path, "kernels/*/vgrps", status=2),
        lambda: run(CALVIEW, "kernels", library.path),
    )
    report("A mistyped selector", ours, "`kernels`", peer, 1)


def code(library):
    def with_llvm():
        with library.extracted() as (cost, _):
            return cost + run("llvm-objdump-22", f"--disassemble-symbols={library.kernel}", library.holder)

    ours, peer = interleaved(3, lambda: run(CALVIEW, "disasm", library.path, "--kernel", library.kernel), with_llvm)
    report("`disasm`, one kernel by name", ours, "LLVM: extract, disassemble", peer, 1)
    ours, peer = interleaved(
        7, lambda: run(CALVIEW, "disasm", library.largest), lambda: run("llvm-objdump-22", "-d", library.largest)
    )
    report(f"`disasm`, {library.largest.stat().st_size / 1e6:.0f} MB code object", ours, "`llvm-objdump -d`", peer, 0.8)
    # These take long enough to be run only once, and the file is in the page cache by now.
    ours = run(CALVIEW, "grep", PATTERN, library.path, "--target", library.target)
    with library.extracted() as (cost, files):
        chosen = [file for file in files if file.name.endswith(library.target)]
        peer = cost + run("sh", "-c", 'llvm-objdump-22 -d "$@" | grep -E "$0" | cat', PATTERN, *chosen)
    report("`grep`, one GPU's code", ours, "LLVM: extract, disassemble, `grep`", peer, 0.5, 300)


def checking(_):
    if not ROCRAND.exists():
        print(f"'checking' is left out, since it needs {ROCRAND}.", file=sys.stderr)
        return
    files = code_objects_of(ROCRAND)
    ours, peer = interleaved(5, lambda: run(CALVIEW, "check", ROCRAND), lambda: run("llvm-objdump-22", "-d", *files))
    report("`check`, all of rocRAND", ours, "`llvm-objdump -d` on its code objects", peer, 3)


GROUPS = {
    "start": start_up,
    "keys": keys,
    "reading": reading,
    "rewriting": rewriting,
    "checking": checking,
    "libraries": libraries,
    "code": code,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", metavar="GROUP", nargs="*", help=f"of {', '.join(GROUPS)}, wheel; all by default")
    parser.add_argument("--library", type=Path, help="a HIP library; without one, only the small files are measured")
    parser.add_argument("--wheel", type=Path, help="a wheel with HIP libraries, for the group 'wheel'")
    arguments = parser.parse_args()
    wheel = arguments.wheel and arguments.wheel.resolve()
    path = arguments.library and arguments.library.resolve()
    # pip does this for a wheel, but not for an editable install.
    compileall.compile_dir(PACKAGE, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_STATE_HOME=folder)
        library = path and Library(path)
        print("| Job | calview | Peer | The peer's cost | Ratio |\n|---|---|---|---|---|")
        for name in arguments.groups or [*GROUPS, "wheel"]:
            if name == "wheel":
                for row in wheel_rows(CALVIEW, wheel) if wheel else ():
                    report(*row)
            elif library or name in ("start", "keys", "reading", "rewriting", "checking"):
                GROUPS[name](library)
    sys.exit("\n".join(MISSED) or None)


main()
