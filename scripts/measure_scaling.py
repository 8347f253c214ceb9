"""Measure how time and memory grow when one thing in a file grows tenfold. Prints the table in docs/limits.md.

Run `python -m scripts.measure_scaling` from the top of the repository, on Linux.
"""

import argparse
import contextlib
import os
import resource
import shlex
import tempfile
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import calview
from calview.cli.main import main as run_calview
from tests import large_files as large

_MOST_SECONDS, _MOST_MEMORY = 30, 2 << 30
_COMMANDS = {
    "dump": "dump {file}",
    "get": "get {file} e_version",
    "get, no match": "get {file} no_such_name",
    "regs": "regs {file}",
    "kernels": "kernels {file}",
    "check": "check {file}",
    "diff": "diff {file} {other}",
    "diff --kernel": "diff {file} {other} --kernel '*'",
    "targets": "targets {file}",
    "disasm": "disasm {file}",
    "grep": "grep -C 1 [0-9] {file}",
    "set": "set {file} {edit} -o {file}.out",
}


class Case(NamedTuple):
    name: str
    count: int
    make: Callable[[int], bytes]
    edit: str = "e_version=2"
    """The arguments of `set`."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    has_failed: bool


_EVERY_LDS = "--all 'kernels/*/lds=4096'"
CASES = (
    Case("Sections", 300, large.sections),
    Case("Empty sections", 300, partial(large.sections, data=b"")),
    Case("Overlapping sections", 300, partial(large.sections, place=(large.BODY, 64))),
    Case("Code sections", 100, partial(large.hsa_kernels, apart=True), _EVERY_LDS),
    Case("Segments, each over as many sections", 200, large.segments),
    Case("Symbols", 500, large.symbols),
    Case("Symbols that share one long name", 500, large.symbols_of_one_name),
    Case("Bytes in a kernel's name", 100_000, lambda size: large.hsa_kernels(1, stem="k" * size), _EVERY_LDS),
    Case("Notes", 300, large.notes),
    Case("Note segments", 100, large.note_segments),
    Case("Pairs", 1000, large.pairs, "--all --remove '0x80003*'"),
    Case("Encodings", 25, large.encodings, "--all --insert 0x80001041 0x80001234=1"),
    Case("HSA kernels", 100, large.hsa_kernels, _EVERY_LDS),
    Case("OpenCL kernels", 20, large.opencl_kernels, "--all --insert 0x80001041 0x80001234=1"),
    Case("Mesa functions", 100, large.mesa_functions, "--all 'kernels/*/vgprs=32'"),
    Case("MessagePack entries", 1000, large.metadata_entries, "--all 'metadata/k*=70000'"),
    Case("YAML entries", 1000, large.yaml_entries, "--all 'metadata/k*=70000'"),
    Case("Levels of MessagePack", 10_000, lambda depth: large.packed_metadata(b"\x91" * depth + b"\0")),
    Case("Levels of YAML", 10_000, lambda depth: large.yaml_metadata("a: " + "[" * depth + "]" * depth)),
    Case("Archive members", 20, large.archive, _EVERY_LDS),
    Case("Bundles", 20, large.bundles, _EVERY_LDS),
    Case("Entries in a bundle", 20, large.bundle_entries, _EVERY_LDS),
    Case("GCN instructions", 10_000, large.gcn_code),
    Case("TeraScale clauses", 300, large.terascale_code),
    Case("IL instructions", 1000, large.il_code),
    Case("Lines of text", 20_000, lambda count: large.elf([large.section(".comment", b"line\n" * count)], **large.HSA)),
    Case("Zeros", 20 << 20, bytes, "@0:1=01"),
    Case("Bytes in a gap", 20 << 20, lambda size: large.hsa_kernels(1) + bytes(size)),
)


ENTRIES = (
    ("pairs", large.pairs, "0x80003*", 9),
    ("metadata entries", large.metadata_entries, "metadata/k*", 70000),
    ("instructions", large.gcn_code, "v_mov_b32", "s_nop 3"),
    ("kernels", large.hsa_kernels, "kernels/*/lds", 4096),
)


def silently(work: Callable[[], object]) -> None:
    with Path(os.devnull).open("w") as sink, contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
        work()


def measure(work: Callable[[], object]) -> Cost:
    """In a child process, so that the limits and the peak are its own."""
    if not (child := os.fork()):
        resource.setrlimit(resource.RLIMIT_CPU, (_MOST_SECONDS, _MOST_SECONDS))
        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
        try:
            silently(work)
        except Exception:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    _, status, usage = os.wait4(child, 0)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, status != 0)


def command_lines(file: Path, other: Path, edit: str) -> dict[str, list[str]]:
    places = {"file": shlex.quote(str(file)), "other": shlex.quote(str(other)), "edit": edit}
    return {name: shlex.split(line.format(**places)) for name, line in _COMMANDS.items()}


def warm_up(folder: Path) -> None:
    """Load the modules and tables once, so that start-up does not hide growth."""
    file = folder / "file"
    for data in (large.bundles(1), large.opencl_kernels(1), large.terascale_code(1), large.yaml_entries(1)):
        file.write_bytes(data)
        for words in command_lines(file, file, "e_version=2").values():
            silently(partial(run_calview, words))


def measure_commands(case: Case, count: int, folder: Path) -> dict[str, Cost]:
    file, other = folder / "file", folder / "other"
    measure(lambda: (file.write_bytes(case.make(count)), other.write_bytes(case.make(count + 1))))
    return {name: measure(partial(run_calview, words)) for name, words in command_lines(file, other, case.edit).items()}


def measure_edits(count: int, folder: Path) -> dict[str, Cost]:
    """Each edit is to a different place."""
    file = folder / "file"
    file.write_bytes(large.gcn_code(count))
    paths = [f".text/@{4 * number}:1" for number in range(count)]

    def edit_and_undo() -> None:
        document = calview.open(file)
        for path in paths:
            document.set(path, "c1")
        while document.undo():
            pass

    words = ["set", str(file), *(f"{path}=c1" for path in paths), "-o", f"{file}.out"]
    return {"set": measure(partial(run_calview, words)), "Python, with undo": measure(edit_and_undo)}


def measure_entries(
    make: Callable[[int], bytes], selector: str, value: int | str, count: int, folder: Path
) -> dict[str, Cost]:
    """Each entry of a list is set by an assignment of its own."""
    file = folder / "file"
    file.write_bytes(make(count))
    assignments = [f"{node.path}={value}" for node in calview.open(file).select(selector)]
    return {"set": measure(partial(run_calview, ["set", str(file), *assignments, "-o", f"{file}.out"]))}


def measure_unrelated(count: int, folder: Path) -> dict[str, Cost]:
    """Two host files that have no symbol in common."""
    file, other = folder / "file", folder / "other"
    measure(lambda: file.write_bytes(large.host_tables(count)))
    measure(lambda: other.write_bytes(large.host_tables(count + 1, first=count)))
    return {"diff": measure(partial(run_calview, ["diff", str(file), str(other)]))}


def print_rows(name: str, count: int, measure_at: Callable[[int], dict[str, Cost]], *, every: bool) -> None:
    small, big = measure_at(count), measure_at(10 * count)
    for command in big if every else [max(big, key=lambda command: (big[command].has_failed, big[command].seconds))]:
        one, ten = small[command], big[command]
        seconds = "failed" if ten.has_failed else f"{one.seconds:.2f} → {ten.seconds:.2f}"
        peaks = (
            max(cost.megabytes for cost in ([costs[command]] if every else costs.values())) for costs in (small, big)
        )
        print(
            f"| {name} | {count:,} | {command} | {seconds} | {' → '.join(f'{peak:.0f}' for peak in peaks)} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="measure only the rows whose names contain one of these")
    parser.add_argument("--every", action="store_true", help="print every command, and not only the slowest")
    arguments = parser.parse_args()
    print("| What grows | 1x | Slowest command | CPU seconds, 1x → 10x | Peak MB, 1x → 10x |\n|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        warm_up(Path(folder))
        rows = [(case.name, case.count, partial(measure_commands, case, folder=Path(folder))) for case in CASES]
        rows.append(("Relocations of unrelated libraries", 24_000, partial(measure_unrelated, folder=Path(folder))))
        rows.append(("Separate edits", 500, partial(measure_edits, folder=Path(folder))))
        for entries, *details in ENTRIES:
            rows.append(
                (
                    f"Separate edits, each to one of as many {entries}",
                    100,
                    partial(measure_entries, *details, folder=Path(folder)),
                )
            )
        for name, count, measure_at in rows:
            if any(word in name for word in arguments.words or [""]):
                print_rows(name, count, measure_at, every=arguments.every)


if __name__ == "__main__":
    main()
