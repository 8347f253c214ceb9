"""What the code screen's lists hold."""

from collections.abc import Iterator, Sequence

from calview.core.text import counted
from calview.reports.arguments import arguments_of
from calview.reports.reading.base import Reading, mix_in_words
from calview.reports.reading.blocks import successors_of
from calview.reports.sources import place_in_words
from calview.tui.dialogs.places import Spot
from calview.tui.drawing.text_layout import Line, paragraph


def _source_of(reading: Reading, index: int) -> str:
    frames = next(filter(None, reading.frames[index : index + 8]), ())
    return place_in_words(frames) if frames else ""


def rows_as_spots(reading: Reading, rows: Sequence[int]) -> list[Spot]:
    return [
        Spot(row, [(f"{reading.address(row):06x}  ", "dim"), (reading.text(row), "")], _source_of(reading, row))
        for row in rows
    ]


def outline_of(reading: Reading) -> list[Spot]:
    """The loops, and after them every block."""
    spots = []
    for loop in reading.loops.in_order:
        row, words = loop.header.first, reading.loop_in_words(loop)
        name = f"{'  ' * min(loop.depth - 1, 8)}{reading.label(row)}"
        pieces = [(f"{reading.address(row):06x}  ", "dim"), (f"{name:<18} ", "accent"), (words, "value")]
        spots.append(Spot(row, pieces, f"{words}\n{_source_of(reading, row)}"))
    for block in (block for block in reading.graph.blocks if not reading.is_padding(block)):
        row, mix = block.first, reading.mix([block])
        name = f"{'  ' * min(reading.loops.depth_of(block), 8)}{reading.label(row)}"
        words = f"block, {counted(mix.total(), 'instruction')}: {mix_in_words(mix)}"
        onward = f"It leads to {', '.join(successors_of(reading, block))}." if block.successors else ""
        pieces = [(f"{reading.address(row):06x}  ", "dim"), (f"{name:<18} ", ""), (words, "dim")]
        spots.append(Spot(row, pieces, f"{words}. {onward}\n{_source_of(reading, row)}"))
    return spots


def argument_lines(reading: Reading, width: int) -> Iterator[Line]:
    arguments = arguments_of(reading.kernel) if reading.kernel else None
    if arguments is None:
        yield from paragraph("The file has no list of arguments for this code.", width, "dim")
    else:
        yield (("offset  size  name", "bold"),)
    for one in arguments or ():
        place = "".join(f"{'?' if number is None else number:>6}" for number in (one.offset, one.size))
        about = ", ".join(filter(None, (one.name and one.type, "" if one.hidden else one.kind)))
        yield (f"{place}  ", "value"), (one.label, "dim" if one.hidden else ""), (f"  {about}", "dim")
    for words in reading.preface:
        yield from ((), *paragraph(words, width))
