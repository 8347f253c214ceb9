"""What the inspector says about a node."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from calview.core.codecs import Choice, parse_integer
from calview.core.document import Document
from calview.core.node import Fact, Node
from calview.core.numbers import Bits, Number
from calview.core.text import counted, shorten
from calview.formats.model.kernel import Amount, Kernel
from calview.formats.model.registers import KeyedValue
from calview.formats.model.usage import Usage, occupancy_of
from calview.gpu.occupancy import Occupancy
from calview.tui.drawing.bit_diagram import bit_diagram
from calview.tui.drawing.text_layout import Line, Piece, cut, paragraph
from calview.tui.state.overlays import Overlays

if TYPE_CHECKING:
    from calview.tui.state.edit_preview import Preview

_MARGIN = 13
_CHANGES_LISTED = 12
_LONGEST_TEXT = 2000
_TEXT_LINES = 40
_CHOICES_LISTED = 40


class Entry(NamedTuple):
    line: Line
    path: str | None = None
    """Where a click on the line leads."""
    choice: Choice | None = None


def heading(node: Node) -> list[Piece]:
    node = node.owner
    ranges = ",".join(map(str, node.layout.ranges)) if isinstance(node, Bits) else ""
    noun = "bits" if isinstance(node, Bits) and node.width > 1 else "bit"
    place = f"{noun} {ranges}" if ranges else counted(node.size, "byte")
    return [(cut(node.label, 44), "bold"), (f" · {place} · offset 0x{node.offset:x}" if node.size else "", "dim")]


def inspect(node: Node, document: Document, overlays: Overlays, width: int, roomy: bool) -> Iterator[Entry]:
    """What matters most comes first, since a small terminal shows only six lines."""
    node = node.owner
    preview = overlays.preview
    if preview and preview.error:
        yield from map(Entry, paragraph(preview.error, width, "error"))
    for severity, message in ([("error", node.error)] if node.error else []) + list(
        overlays.findings.get(node.path, ())
    ):
        yield from map(Entry, paragraph(f"{severity.capitalize()}: {message}", width, "error"))
    if isinstance(node, Number):
        diagram = bit_diagram(node, width, preview.word if preview else None, ruler=roomy)
        if len(diagram) <= (6 if roomy else 2):
            yield from map(Entry, diagram)
    if preview:
        yield from _previewed(preview, width)
    yield from map(Entry, paragraph(node.about, width) if node.about else ())
    if roomy:
        yield Entry(())
    if kernel := node.nearest(Kernel):
        yield from map(Entry, _occupancy(_occupancy_of(kernel, preview), width))
    for label, text, path in _facts(node, document, overlays, roomy):
        role = "value underline" if path else ""
        yield from (Entry(line, path) for line in paragraph(shorten(text, _LONGEST_TEXT), width, role, label, _MARGIN))
    if not (preview and preview.choices):
        yield from _choices(node)
    if node.is_text:
        yield Entry(())
        yield from (
            Entry(((cut(text, width), "dim"),))
            for text in str(node.value)[:8000].expandtabs().splitlines()[:_TEXT_LINES]
        )


def _previewed(preview: "Preview", width: int) -> Iterator[Entry]:
    for note in preview.notes:
        yield from map(Entry, paragraph(note, width, "changed"))
    for index, choice in enumerate(preview.choices):
        yield Entry(_choice_line(choice, index == preview.chosen, "cursor"), choice=choice)


def _choice_line(choice: Choice, marked: bool, background: str = "") -> Line:
    pieces = (
        ("›" if marked else " ", "accent"),
        (f"{choice.code:>4} " if choice.code >= 0 else "", "value"),
        (choice.name, "bold" if marked else ""),
    )
    behind = background if marked else ""
    return tuple((text, f"{role} {behind}") for text, role in (*pieces, (f"  {choice.about}", "dim")))


def _choices(node: Node) -> Iterator[Entry]:
    choices = node.choices
    # An instruction's choices are mnemonics to complete, which have no code.
    if choices and isinstance(node, Number) and choices[0].code >= 0:
        yield Entry(
            (("Values" + (f": {len(choices)}, listed when you edit" if len(choices) > _CHOICES_LISTED else ""), "dim"),)
        )
        if len(choices) <= _CHOICES_LISTED:
            yield from (Entry(_choice_line(choice, choice.code == node.code)) for choice in choices)


def _facts(node: Node, document: Document, overlays: Overlays, roomy: bool) -> Iterator[Fact]:
    for change in overlays.differences.get(node.path, [])[:_CHANGES_LISTED]:
        yield Fact("Other → this", change)
    own = list(node.facts())
    if node.is_unnamed:
        yield from own[1:]
        del own[1:]
    if node.text:
        also = ""
        if isinstance(node, Number) and node.value == node.code > 9 and not node.summary.startswith(str(node.code)):
            also = f" = {node.code}" if node.text.startswith("0x") else f" = 0x{node.code:X}"
        was = document.as_saved(node) if document.is_changed(node) else None
        details = [node.text + also, node.summary, f"was {was.text}" if was and was.text != node.text else ""]
        is_range = node.allowed.lstrip("-")[:1].isdigit() and " to " in node.allowed
        shares_line = is_range and not roomy
        details.append(f"range {node.allowed}" if shares_line else "")
        yield Fact("Until now" if overlays.preview else "Value", " · ".join(filter(None, details)))
        if node.allowed and not shares_line:
            yield Fact("Range" if is_range else "Takes", node.allowed)
    elif node.summary:
        yield Fact("Holds", node.summary)
    if isinstance(node, Bits) and isinstance(node.holder, KeyedValue):
        yield Fact("Key", node.holder.key_description)
    yield from own
    if node.origin:
        yield Fact("Named by", str(node.origin))
    if aliases := [alias for alias in dict.fromkeys(node.aliases) if alias != node.name]:
        yield Fact("Also called", ", ".join(aliases))
    if (target := node.leads_to) and not any(fact.path for fact in own):
        yield Fact("Leads to", target.path, target.path)
    if node.size:
        where = " of the unpacked data" if node.source.packed_in and node.source.packed_in.size else ""
        yield Fact("Offset", f"0x{node.offset:x} ({node.offset}){where}, {counted(node.size, 'byte')}")
    yield Fact("Path", node.path)


def _occupancy_of(kernel: Kernel, preview: "Preview | None") -> Occupancy | None:
    """While an amount is being typed, as it would be with that amount."""
    amount = parse_integer(preview.typed) if preview and not preview.error else None
    if amount is None or preview is None or not isinstance(preview.node, Amount):
        return kernel.occupancy
    names = (preview.node.resource, f"{preview.node.resource}_allocated")
    usage = Usage._make(amount if name in names else old for name, old in kernel.usage._asdict().items())
    launch = kernel.code_object.launch
    return occupancy_of(kernel.gpu, launch.applied(usage) if launch else usage)


def _occupancy(result: Occupancy | None, width: int) -> Iterator[Line]:
    """A bar for the waves that each resource alone would allow."""
    if result is None:
        return
    text = f"at most {result.waves} of {result.most} waves per SIMD" + (
        f"; {result.next_step}" if result.next_step else ""
    )
    yield from paragraph(text, width, "bold", "Occupancy", _MARGIN)
    cell = 2 if result.most * 2 + _MARGIN + 18 <= width else 1
    for resource, waves in result.by_resource.items():
        limits = resource in result.limited_by
        name = resource.replace("work-group", "group")
        bar = (("■" * cell * waves, "changed" if limits else "value"), ("·" * cell * (result.most - waves), "rule"))
        yield ((f" {name}".ljust(_MARGIN), "dim"), *bar, (f" {waves}" + (" ◂ the limit" if limits else ""), "dim"))
