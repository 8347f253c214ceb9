"""Compare calview's assembler with llvm-mc 22 on the distinct instructions of real files, for each generation.

python -m scripts.compare_assembly [--show N] PATH...
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from calview.core.errors import SourceError
from calview.isa.gcn import InstructionSet
from calview.isa.gcn.assembler import encode
from calview.isa.gcn.dialects import models
from scripts.compare_disassembly import GENERATIONS, assembled, code_in

_COLUMNS = ("Distinct instructions", "Both refuse", "Only llvm-mc refuses", "Other bytes, or only calview refuses")


def distinct_texts(paths: Iterable[Path]) -> dict[InstructionSet, list[str]]:
    texts: defaultdict[InstructionSet, set[str]] = defaultdict(set)
    for found in (found for path in paths for found in code_in(path)):
        for isa, codes in found.items():
            texts[isa] |= {row.text for code in codes for _, row in isa.disassemble(code) if row.known}
    return {isa: sorted(lines) for isa, lines in texts.items()}


def encoded(isa: InstructionSet, text: str) -> bytes:
    """Nothing, for a text that is refused."""
    try:
        return encode(isa, text)
    except SourceError:
        return b""


def differences(isa: InstructionSet, texts: Sequence[str]) -> list[tuple[str, str, str]]:
    """Each text with calview's bytes and LLVM's, unless they are the same or both refuse it."""
    theirs = assembled(isa.dialect, texts)
    results = ((text, encoded(isa, text).hex(), theirs.get(text, b"").hex()) for text in texts)
    return [result for result in results if result[1] != result[2]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, help="files, or folders of them")
    parser.add_argument("--show", type=int, default=0, help="list this many differences for each processor")
    arguments, counts = parser.parse_args(), defaultdict[str, Counter[str]](Counter)
    paths = [file for path in arguments.paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    for isa, texts in distinct_texts(paths).items():
        found, own = differences(isa, texts), counts[isa.dialect.table]
        only_ours = sum(not theirs for _, _, theirs in found)
        both_refuse = sum(not encoded(isa, text) for text in texts) - sum(not ours for _, ours, _ in found)
        own.update(dict(zip(_COLUMNS, (len(texts), both_refuse, only_ours, len(found) - only_ours), strict=True)))
        for text, ours, theirs in found[: arguments.show]:
            print(f"{isa.dialect.model}: {text}\n  calview: {ours or 'refused'}\n  llvm-mc: {theirs or 'refused'}")
    print(f"| Generation | {' | '.join(_COLUMNS)} |\n|---|--:|--:|--:|--:|")
    for table in dict.fromkeys(dialect.table for dialect in models() if counts[dialect.table]):
        print(f"| {GENERATIONS.get(table, table)} | {' | '.join(f'{counts[table][name]:,}' for name in _COLUMNS)} |")


if __name__ == "__main__":
    main()
