"""Finding instructions by their text."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from typing import NamedTuple

from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.text import counted
from calview.core.walking import walk
from calview.formats.elf.notes import Notes
from calview.formats.model.code_object import CodeObject
from calview.formats.model.demangling import plain_name
from calview.formats.model.image import gpu_of, kernel_name_of
from calview.formats.model.listing import Code
from calview.formats.offload.intermediate import Intermediate
from calview.gpu.targets import Target, can_load
from calview.reports.batch import place_in_file
from calview.reports.kernels import name_matches, with_source_name
from calview.reports.parallel import (
    CODE_DONE_ALONE,
    forgotten_after,
    in_runs,
    may_hold_code_objects,
    shares_of,
    size_of,
)
from calview.reports.patterns import Pattern
from calview.reports.targets import damage_at
from calview.reports.workers import cores, spread

_JOBS_FOR_EACH_CORE = 4
_PADDING = re.compile("  +")


class Row(NamedTuple):
    index: int  # type: ignore[assignment]
    """Among the rows of its listing."""
    address: int
    path: str
    """From the listing down."""
    text: str
    is_hit: bool = True


class Hits(NamedTuple):
    """Those of one listing."""

    path: str
    kernel: str | None
    gpu: str | None
    rows: list[Row]
    """With the rows around them, if those were asked for."""


class Unread(NamedTuple):
    """What may hide a match."""

    path: str
    reason: str
    is_failure: bool = True
    """False where there are no instructions yet."""
    size: int = 0
    """Of the work that it makes."""


class Filter(NamedTuple):
    target: Target | None = None
    kernel: str | None = None
    is_whole_name: bool = False

    def for_file(self, root: Node) -> "Filter":
        """As for `disasm`, a part of a name counts only if no kernel has it as its whole name."""
        whole = self._replace(is_whole_name=True)
        is_whole = self.kernel is not None and any(isinstance(part, Code) for part in parts_under(root, whole))
        return whole if is_whole else self

    def may_take(self, node: Node) -> bool:
        """False for code that is known to be for another target."""
        if self.target is None:
            return True
        if isinstance(node, CodeObject):
            try:
                return any(can_load(target, self.target) for target in node.targets) or not node.targets
            except CalviewError:
                return True
        gpu = gpu_of(node)
        return gpu is None or gpu.name in (self.target.gpu.name, self.target.gpu.generic)

    def listings_of(self, code_object: CodeObject) -> Iterator[Code | Unread]:
        if self.is_whole_name and not code_object.mentions(self.kernel or ""):
            return
        renamed = with_source_name(code_object, self.kernel) if self.kernel and not self.is_whole_name else ()
        for node in walk(code_object, _may_hold_code):
            if isinstance(node, Code) and self.may_take(node):
                name = kernel_name_of(node) or ("" if node.is_minor else "kernel")
                if self._takes_kernel(name) or name in renamed:
                    yield node
            if node.error and node is not code_object and not node.nearest(Notes):
                yield Unread(node.path, node.error)

    def _takes_kernel(self, name: str) -> bool:
        if self.kernel is None:
            return True
        return self.kernel in (name, plain_name(name)) if self.is_whole_name else name_matches(name, self.kernel)


def _may_hold_code(node: Node) -> bool:
    return not isinstance(node, Code) and node.may_contain(Code) and not (node.is_view and not node.error)


def parts_under(top: Node, wanted: Filter) -> Iterator[Code | Unread]:
    """Each listing at or below `top`, and each place where more might have been."""
    for node in walk(top, may_hold_code_objects):
        try:
            if isinstance(node, CodeObject) and not wanted.may_take(node):
                continue
            if error := damage_at(node):
                yield Unread(node.path, error)
            if isinstance(node, CodeObject):
                # One cut shows in many places.
                yield from (part for part in wanted.listings_of(node) if isinstance(part, Code) or not error)
            elif isinstance(node, Intermediate) and node.is_gpu_file:
                yield Unread(node.path, f"It is {node.format}, and not yet machine code.", is_failure=False)
        except CalviewError as error:
            yield Unread(node.path, str(error))


class Search:
    """One pattern over any number of listings. Each instruction that differs is tried once."""

    def __init__(self, pattern: Pattern, context: int = 0, *, is_one_enough: bool = False) -> None:
        self.pattern, self._context, self.is_one_enough = pattern, context, is_one_enough
        self.unknown_words = 0
        """How many words so far were no instructions. Their length is not known, so what follows them is in doubt."""

    def _verdict(self, data: bytes, text: str, known: bool, depth: int) -> str | tuple[str, ...]:
        """The text if it matches. For a word that is no instruction, that comes in a tuple."""
        # TeraScale's listings are padded into columns, which nobody types.
        matches = self.pattern.span_in(text) or ("  " in text and self.pattern.span_in(_PADDING.sub(" ", text)))
        verdict = (text or " ") if matches else ""
        return verdict if known else (verdict,)

    def rows_in(self, code: Code) -> list[Row]:
        starts, verdicts, path_of, _, _ = code.shaped(self._verdict)
        rows = []
        for index in compress(count(), verdicts):
            if isinstance(text := verdicts[index], tuple):
                text = text[0]
                self.unknown_words += not code.is_minor
            if text:
                rows.append(Row(index, code.address + starts[index], path_of(index), text))
        return self._with_context(code, rows) if rows and self._context else rows

    def _with_context(self, code: Code, hits: Sequence[Row]) -> list[Row]:
        starts, texts, path_of, _, _ = code.shaped(_text_of)
        rows, indices = list[Row](), {hit.index for hit in hits}
        for hit in hits:
            first = max(hit.index - self._context, rows[-1].index + 1 if rows else 0)
            for index in range(first, min(hit.index + self._context + 1, len(texts))):
                rows.append(Row(index, code.address + starts[index], path_of(index), texts[index], index in indices))
        return rows

    def hits_in(self, code: Code) -> Hits:
        rows, gpu = self.rows_in(code), gpu_of(code)
        return Hits(code.path if rows else "", kernel_name_of(code), gpu.name if gpu else None, rows)


def _text_of(data: bytes, text: str, known: bool, depth: int) -> str:
    return text


def unknown_words_in_words(number: int) -> str:
    words = counted(number, "word of code is no instruction", "words of code are no instructions")
    return f"{words} that calview knows, and a match could hide there."


@dataclass
class Outcome:
    """Of a part of one file."""

    reached: int = 0
    """How far into the file it lies."""
    text: str = ""
    hits: int = 0
    listings: int = 0
    unknown_words: int = 0
    unread: list[Unread] = field(default_factory=list)

    def absorb(self, other: "Outcome") -> None:
        self.hits += other.hits
        self.unknown_words += other.unknown_words
        self.unread += other.unread


def outcomes_in(
    root: Node, wanted: Filter, search: Search, render: Callable[[Hits], str]
) -> Generator[Outcome, None, None]:
    """In the order of the file, and on all the cores. Only for commands, as `spread` is."""
    wanted = wanted.for_file(root)

    def work(job: Node | list[Code | Unread]) -> Outcome:
        if isinstance(job, list):
            return _outcome_of(job, search, render)
        with forgotten_after(job) as share:
            return _outcome_of(parts_under(share, wanted), search, render)

    shares = [share for share in shares_of(root, with_intermediate=True) if wanted.may_take(share)]
    undivided = max(size_of(shares) // (_JOBS_FOR_EACH_CORE * cores()), CODE_DONE_ALONE)

    def jobs() -> Iterator[Node | list[Code | Unread]]:
        """Every worker goes through these, so a code object is divided only if it would keep the others waiting."""
        for share in shares:
            if isinstance(share, CodeObject) and share.size > undivided:
                with forgotten_after(share) as double:
                    yield from in_runs(parts_under(double, wanted))
            else:
                yield share

    return spread(work, jobs(), lambda job: size_of(job) if isinstance(job, list) else job.size, CODE_DONE_ALONE)


def _outcome_of(parts: Iterable[Code | Unread], search: Search, render: Callable[[Hits], str]) -> Outcome:
    outcome, texts, unknown_before = Outcome(), [], search.unknown_words
    for part in parts:
        if isinstance(part, Unread):
            outcome.unread.append(part)
        elif part.notice:
            outcome.unread.append(Unread("", part.notice))
        else:
            outcome.listings += 1
            outcome.reached = outcome.reached or place_in_file(part)
            if (hits := search.hits_in(part)).rows:
                outcome.hits += sum(row.is_hit for row in hits.rows)
                texts.append(render(hits))
                if search.is_one_enough:
                    break
    outcome.text, outcome.unknown_words = "".join(texts), search.unknown_words - unknown_before
    return outcome
