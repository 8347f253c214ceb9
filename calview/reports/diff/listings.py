"""Changed code as instructions, and changed text as lines."""

import re
from collections.abc import Iterator

from calview.core.node import Node
from calview.formats.code.listing import Code, Line
from calview.reports.diff.aligning import align
from calview.reports.diff.changes import Change, Kind, Subject

# What an inserted instruction changes in the text of others: branch distances, and TeraScale's numbering.
_POSITIONS = re.compile(r"(?<=^s_branch) .*|^(s_cbranch_\w+) .*|^\s*(?:\d+ +)?|\b(?:\w+_)?ADDR\(\d+\)")


def _essence(line: Line) -> str:
    return _POSITIONS.sub(r"\1", line.text)


def code_changes(old: Code, new: Code) -> Iterator[Change]:
    was, now = list(old.lines()), list(new.lines())
    before, after = list(map(_essence, was)), list(map(_essence, now))
    pairs = align(before, after)
    moved = {was[i].offset: now[j].offset for i, j in pairs if i is not None and j is not None}
    has_shifted = old.size != new.size or any(at - old.offset != to - new.offset for at, to in moved.items())
    old_path, new_path = old.path, new.path
    for i, j in pairs:
        if i is None or j is None:
            line = was[i] if i is not None else now[j or 0]
            text = line.text.strip()
            if j is None:
                yield Change(f"{old_path}/{line.path}", text, None, "removed", "code", within=new_path)
            else:
                yield Change(f"{new_path}/{line.path}", None, text, "added", "code", within=new_path)
        elif was[i].data != now[j].data:
            texts = [line.text.strip() for line in (was[i], now[j])]
            subject: Subject = "code"
            if (texts[0] == texts[1] and not has_shifted) or was[i].text == now[j].text:
                # Some bits show in no listing.
                texts = [f"{line.text.strip()} [{line.data.hex(' ')}]" for line in (was[i], now[j])]
            elif has_shifted and before[i] == after[j] and _leads_alike(old, new, was[i], now[j], moved):
                subject = "layout"
            yield Change(f"{new_path}/{now[j].path}", texts[0], texts[1], "changed", subject, within=new_path)


def _leads_alike(old: Code, new: Code, was: Line, now: Line, moved: dict[int, int]) -> bool:
    """Whether a branch still goes to the same instruction, or to one that was put just before it."""
    nodes = (old.child_at(was.offset), new.child_at(now.offset))
    before, after = (node.leads_to if node else None for node in nodes)
    if before is None or after is None:
        return before is after
    return before.offset not in moved or moved[before.offset] == after.offset or after.offset not in moved.values()


def text_changes(old: Node, new: Node) -> Iterator[Change]:
    was, now = (str(node.value).split("\n") for node in (old, new))
    path = new.path
    for i, j in align(was, now):
        before, after = None if i is None else was[i], None if j is None else now[j]
        if before != after:
            kind: Kind = "added" if i is None else "removed" if j is None else "changed"
            name = f"line {(i or 0 if j is None else j) + 1}"
            yield Change(old.path if j is None else path, before, after, kind, "text", name=name, within=path)
