"""Compare calview's GCN, CDNA and RDNA listings with LLVM 22, and print the agreement for each generation.

    python scripts/compare_disassembly.py [--compile] [--sample N] [--show N] [PATH...]

From gfx8 on the judge is llvm-objdump, on every instruction that it decodes. It cannot read gfx6 or gfx7, so there
llvm-mc assembles calview's text, and calview must read the result as the same instruction.
"""

import argparse
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import calview
from calview.core.walking import find_all
from calview.formats.code.gcn import GcnCode
from calview.formats.model.code_object import CodeObject
from calview.formats.model.listing import Code
from calview.isa.gcn import InstructionSet
from calview.isa.gcn.assembler import NOP_BYTES
from calview.isa.gcn.dialects import Dialect, models

KERNELS = Path(__file__).parent.parent / "tests" / "isa" / "gcn" / "kernels"
OLDEST_DISASSEMBLED = 8
_LISTED = re.compile(r"^\t(.*?)\s*// ([0-9A-F]+): ((?:[0-9A-F]{8} ?)+)", re.MULTILINE)
GENERATIONS = {"cdna2": "gfx90a", "cdna3": "gfx942, gfx950", "gfx125": "gfx1250"}


class Reading(NamedTuple):
    size: int
    text: str


UNDECODED = Reading(0, "that llvm-objdump cannot decode")
SAME_HALVES = Reading(0, "with 16-bit halves, which it reads alike only with --mattr=+real-true16")


def run(*command: object, text: str | None = None) -> str:
    return subprocess.run(list(map(str, command)), input=text, capture_output=True, text=True, check=True).stdout


def llvm_options(dialect: Dialect) -> list[str]:
    return [
        f"--mcpu={dialect.model}",
        *(["--mattr=+wavefrontsize64"] if dialect.generation >= 10 and dialect.wave_size == 64 else []),
    ]


def disassembled(dialect: Dialect, codes: Sequence[bytes], folder: Path, *options: str) -> list[dict[int, Reading]]:
    """What llvm-objdump reads at each offset of each piece of code. It gets them bare, as not all files are ELF."""
    (folder / "code.bin").write_bytes(b"".join(codes))
    starts = [0]
    for code in codes:
        starts.append(starts[-1] + len(code))
    source = "".join(
        f'c{index}: .incbin "{folder}/code.bin", {starts[index]}, {len(code)}\n' for index, code in enumerate(codes)
    )
    source = "".join(f".type c{index},@function\n" for index in range(len(codes))) + source
    run(
        "llvm-mc-22",
        "--triple=amdgcn",
        f"--mcpu={dialect.model}",
        "--filetype=obj",
        "-o",
        folder / "code.o",
        text=source,
    )
    readings: list[dict[int, Reading]] = [{} for _ in codes]
    index = 0
    for text, address, words in _LISTED.findall(
        run("llvm-objdump-22", "-dz", *llvm_options(dialect), *options, folder / "code.o")
    ):
        while int(address, 16) >= starts[index + 1]:
            index += 1
        if not text.startswith("."):
            readings[index][int(address, 16) - starts[index]] = Reading(4 * len(words.split()), " ".join(text.split()))
    return readings


def assembled(dialect: Dialect, texts: Iterable[str]) -> dict[str, bytes]:
    """What llvm-mc makes of each text. Those that it refuses are left out."""
    lines = list(dict.fromkeys(texts))
    command = ["llvm-mc-22", "--triple=amdgcn", "--show-encoding", *llvm_options(dialect)]
    source = "".join(f"line{number}: {line}\n" for number, line in enumerate(lines))
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    # After some errors it prints an encoding all the same.
    refused = {int(line) - 1 for line in re.findall(r"^<stdin>:(\d+):\d+: error", done.stderr, re.MULTILINE)}
    return {
        lines[int(number)]: bytes(int(byte, 16) for byte in encoding.split(","))
        for number, encoding in re.findall(r"^line(\d+):\n.*encoding: \[(.*)\]", done.stdout, re.MULTILINE)
        if int(number) not in refused
    }


def _without_undecoded(code: bytes, ours: dict[int, Reading], theirs: dict[int, Reading]) -> bytes:
    """After an instruction that it cannot decode, llvm-objdump reads the rest of it as code and forgets the banks."""
    kept = bytearray(code)
    for offset, (size, text) in ours.items():
        is_lone_prefix = text.startswith("v_wmma_scale") and offset + 8 not in theirs
        if not text.startswith(".") and (offset not in theirs or (is_lone_prefix and theirs[offset].size < size)):
            kept[offset : offset + size] = NOP_BYTES * (size // 4)
    return bytes(kept)


def _has_same_halves(ours: Reading, theirs: Reading) -> bool:
    """With +real-true16, LLVM also writes .l for a lower half, and says it all again in op_sel."""
    texts = {re.sub(r"(?<=\d)\.l\b| op_sel:\S+", "", one.text) for one in (ours, theirs)}
    return ours.size == theirs.size and len(texts) == 1 and bool(re.search(r"\d\.[lh]", ours.text))


def _judged_again(isa: InstructionSet, codes: Sequence[bytes], folder: Path) -> Iterator[tuple[Reading, Reading]]:
    """For gfx1250, whose real code LLVM 22 reads only in part."""
    listings = [{offset: Reading(len(row.data), row.text) for offset, row in isa.disassemble(code)} for code in codes]
    with_halves = disassembled(isa.dialect, codes, folder, "--mattr=+real-true16")
    kept = list(map(_without_undecoded, codes, listings, with_halves))
    plain = disassembled(isa.dialect, kept, folder)
    with_halves = disassembled(isa.dialect, kept, folder, "--mattr=+real-true16")
    for old, new, ours, theirs, halved in zip(codes, kept, listings, plain, with_halves, strict=True):
        for offset, reading in ours.items():
            if old[offset : offset + 4] != new[offset : offset + 4]:
                yield reading, UNDECODED
            elif reading == theirs.get(offset):
                yield reading, reading
            elif offset in halved and _has_same_halves(reading, halved[offset]):
                yield reading, SAME_HALVES
            elif offset in theirs:
                yield reading, theirs[offset]


def pairs_of(isa: InstructionSet, codes: Sequence[bytes], folder: Path) -> Iterator[tuple[Reading, Reading]]:
    """calview's reading and the judge's, for each instruction that counts."""
    nothing = Reading(0, "(nothing)")
    listings = ({offset: Reading(len(row.data), row.text) for offset, row in isa.disassemble(code)} for code in codes)
    if isa.dialect.is_gfx125:
        yield from _judged_again(isa, codes, folder)
    elif isa.dialect.generation >= OLDEST_DISASSEMBLED:
        for ours, theirs in zip(listings, disassembled(isa.dialect, codes, folder), strict=True):
            yield from ((ours.get(offset, nothing), reading) for offset, reading in theirs.items())
    else:
        readings = [reading for listing in listings for reading in listing.values()]
        made = assembled(isa.dialect, (reading.text for reading in readings))
        again = {text: Reading(len(data), isa.decode(data).text) for text, data in made.items()}
        yield from ((reading, again.get(reading.text, nothing)) for reading in readings)


def compile_kernels(dialect: Dialect, folder: Path) -> Iterator[Path]:
    """The project's own kernels and shaders, as far as the processor can run them."""
    builds = [("compute.cl", 64)] + ([("compute.cl", 32)] if dialect.generation >= 10 else [])
    if dialect.is_gfx125:
        builds = [("compute.cl", 32)]
    elif not dialect.is_cdna2_or_later:
        builds += [("graphics.ll", 64), ("interpolation.ll" if dialect.generation < 11 else "parameters.ll", 64)]
    has_flat = dialect.generation > 6
    for name, wave_size in builds:
        output = folder / f"{dialect.model}-{wave_size}-{name}.o"
        target = "amdgcn-amd-amdhsa" if name.endswith(".cl") and has_flat else "amdgcn-amd-amdpal"
        options = ["-nogpulib", "-w", "-O2", "-c", "-cl-std=CL2.0" if has_flat else "-cl-std=CL1.2"]
        options += ["-mwavefrontsize64"] if wave_size == 64 else []
        run("clang-22", f"--target={target}", f"-mcpu={dialect.model}", *options, KERNELS / name, "-o", output)
        yield output


def code_in(path: Path, most: int | None = None) -> Iterator[dict[InstructionSet, list[bytes]]]:
    """The code of each code object in a file, or of `most` of them spread evenly."""
    objects = list(find_all(calview.open(path).root, CodeObject))
    count = min(most or len(objects), len(objects))
    for index in range(count):
        found = defaultdict(list)
        for code in find_all(objects[index * len(objects) // count], Code):
            if isinstance(code, GcnCode) and code.instruction_set and not code.is_minor:
                found[code.instruction_set].append(code.data[: code.size // 4 * 4])
        yield found


class Tally:
    def __init__(self) -> None:
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.apart: Counter[str] = Counter()
        self.differences: Counter[tuple[str, str, str]] = Counter()

    def add_file(self, path: Path, folder: Path, most: int | None = None) -> None:
        for found in code_in(path, most):
            for isa, codes in found.items():
                counts = self.counts[isa.dialect.table]
                for (ours, theirs), times in Counter(pairs_of(isa, codes, folder)).items():
                    if theirs in (UNDECODED, SAME_HALVES):
                        self.apart[theirs.text] += times
                        continue
                    counts["all"] += times
                    counts["mnemonic"] += times * (
                        ours.size == theirs.size and ours.text.split()[0] == theirs.text.split()[0]
                    )
                    counts["text"] += times * (ours == theirs)
                    if ours != theirs:
                        self.differences[f"{path.name} {isa.dialect.model}", ours.text, theirs.text] += times

    def table(self) -> str:
        lines = [
            "| Generation | Instructions | Other length or mnemonic | Other text | Whole text equal |",
            "|---|--:|--:|--:|--:|",
        ]
        for table in dict.fromkeys(dialect.table for dialect in models()):
            if total := self.counts[table]["all"]:
                mnemonic, text = self.counts[table]["mnemonic"], self.counts[table]["text"]
                cells = (
                    GENERATIONS.get(table, table),
                    f"{total:,}",
                    total - mnemonic,
                    total - text,
                    f"{text / total:.3%}",
                )
                lines.append(f"| {' | '.join(map(str, cells))} |")
        lines += (f"\nCounted apart: {count:,} instructions of gfx1250 {why}." for why, count in self.apart.items())
        return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path, help="files, or folders of them")
    parser.add_argument("--compile", action="store_true", help="also compile the test kernels for every processor")
    parser.add_argument("--sample", type=int, help="take at most this many code objects from a file")
    parser.add_argument("--show", type=int, default=0, help="list this many of the commonest differences")
    arguments, tally = parser.parse_args(), Tally()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = [file for path in arguments.paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
        known = [dialect for dialect in models() if dialect.model != "gfx1170"]
        paths += [path for dialect in known if arguments.compile for path in compile_kernels(dialect, folder)]
        for path in paths:
            tally.add_file(path, folder, arguments.sample)
    print(tally.table())
    for (place, ours, theirs), times in tally.differences.most_common(arguments.show):
        print(f"{times} in {place}\n  calview: {ours}\n  judge:   {theirs}")


if __name__ == "__main__":
    main()
