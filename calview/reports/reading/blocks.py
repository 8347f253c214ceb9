"""Basic blocks as rows."""

from collections.abc import Iterator
from typing import Any

from calview.analysis.graph import Block
from calview.reports.reading.base import UNITS, Reading


def successors_of(reading: Reading, block: Block) -> list[str]:
    """Their labels. Padding leads nowhere, since no wave is ever in it."""
    return [] if reading.is_padding(block) else [reading.label(successor.first) for successor in block.successors]


def size_of(reading: Reading, block: Block) -> int:
    """TeraScale's clauses lie apart from the control flow that runs them."""
    if reading.code.isa == "terascale":
        return sum(row.size for row in reading.code.children[block.first : block.stop])
    return reading.offset(block.stop) - reading.offset(block.first)


def block_rows(reading: Reading) -> Iterator[dict[str, Any]]:
    code, loops = reading.code, reading.loops
    for block in reading.graph.blocks:
        mix, loop = reading.mix([block]), loops.innermost.get(block)
        yield {
            "kernel": reading.name,
            "path": f"{code.path}/0x{reading.offset(block.first):04x}",
            "label": reading.label(block.first),
            "address": reading.address(block.first),
            "size": size_of(reading, block),
            "instructions": mix.total(),
            "successors": successors_of(reading, block),
            "loop": reading.label(loop.header.first) if loop else None,
            "depth": loops.depth_of(block),
            "live_in": reading.needed_at(block.first),
            "mix": {unit: mix[unit] for unit in UNITS},
            "reachable": block.is_reachable,
            "leaves": block.leaves,
        }
