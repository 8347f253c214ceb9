"""A library whose bundles were moved out into kpack archives, and the way from its marker to its code."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from calview.core.content import Splice
from calview.core.errors import DecodeError, EditError
from calview.core.node import Fact, Node, Problem, Write, attempt
from calview.core.ownership import source_of
from calview.core.text import counted, printable, shorten
from calview.formats.metadata import packing
from calview.formats.metadata.messagepack import document_nodes
from calview.formats.model.image import Image
from calview.formats.neighbours import Location, Missing, location_of
from calview.formats.offload.entries import Container, EntryName, open_entry
from calview.formats.offload.kpack import Entry, KpackArchive
from calview.formats.probes import KPACK_MAGIC

MOST_ARCHIVES = 256
# The runtime reads no more of a marker than this.
_LARGEST_MARKER = 64 << 10
_PLACEHOLDER = "@GFXARCH@"
_TARGET_ID = r"gfx[0-9a-z-]+(?::[a-z]+[+-])*"
_MOST_PATHS_TOLD = 4
_MARKER_KEYS = ("kernel_name", "kpack_search_paths")


class Marker(Node):
    about = "Names the kpack archives that hold this file's device code, and the name that it is listed under there."

    @property
    def fields(self) -> tuple[str, list[str]]:
        marker = packing.load(self.source.content.read(self.offset, min(self.size, _LARGEST_MARKER)))
        name, paths = (marker.get(key) if isinstance(marker, dict) else None for key in _MARKER_KEYS)
        if not (isinstance(name, str) and isinstance(paths, list) and any(isinstance(path, str) for path in paths)):
            raise DecodeError(f"The marker at offset 0x{self.offset:x} lacks a kernel_name or kpack_search_paths.")
        return name, [path for path in paths if isinstance(path, str)]

    @property
    def summary(self) -> str:
        try:
            return shorten(printable(", ".join(self.fields[1])), 200)
        except DecodeError:
            return "damaged"

    def may_contain(self, kind: type[Node]) -> bool:
        return not issubclass(kind, Image)

    def decode(self) -> Iterable[Node]:
        return document_nodes(self, self.offset, min(self.size, _LARGEST_MARKER))


class _Found(NamedTuple):
    location: Location
    entry: Entry


class _Survey(NamedTuple):
    bundles: dict[str, list[_Found]]
    archives: list[Location]
    missing: list[Location]
    errors: list[str]


def _matches(pattern: Location) -> list[Location]:
    """The archives that are there, with any processor in the place of @GFXARCH@."""
    before, placeholder, after = pattern.path.partition(_PLACEHOLDER)
    if not placeholder:
        return [pattern] if pattern.exists else []
    folder, prefix = os.path.split(before)
    suffix, slash, rest = after.partition("/")
    fits = re.compile(re.escape(prefix) + _TARGET_ID + re.escape(suffix)).fullmatch
    paths = (before.removesuffix(prefix) + name + slash + rest for name in pattern.files.names_in(folder) if fits(name))
    return [found for path in paths if (found := pattern._replace(path=path)).exists]


class SplitCode(Image):
    about = "This file's device code, as it lies in the kpack archives that its marker names."
    leads_outside = True

    def __init__(self, host: Node, marker: Marker) -> None:
        super().__init__(host, "kpack", marker.offset, 0)
        self._host, self._marker = host, marker

    @property
    def format(self) -> str:
        return "code in kpack archives"

    def traits(self) -> Iterable[str]:
        yield counted(len(self.survey.bundles), "bundle") if self.survey.archives else "not found"

    @cached_property
    def survey(self) -> _Survey:
        name, paths = self._marker.fields
        survey, host = _Survey({}, [], [], []), location_of(self._host)
        locations: list[Location] = []
        for pattern in [host.resolved().beside(path).resolved() for path in paths[:MOST_ARCHIVES]] if host else ():
            if found := _matches(pattern):
                locations += found
            else:
                survey.missing.append(pattern)
        locations = list(dict.fromkeys(locations))
        if max(len(paths), len(locations)) > MOST_ARCHIVES:
            survey.errors.append(f"The marker leads to more archives than the limit of {MOST_ARCHIVES}.")
        for location in locations[:MOST_ARCHIVES]:
            try:
                for number, entry in self._entries_in(location, name):
                    survey.bundles.setdefault(f"bundle{number}", []).append(_Found(location, entry))
                survey.archives.append(location)
            except DecodeError as error:
                survey.errors.append(f"{location}: {error}")
        return survey

    def _entries_in(self, location: Location, name: str) -> Iterator[tuple[int, Entry]]:
        """A marker may name any path, so nothing of a file but its first bytes is looked at unless it is an archive."""
        if location.head(len(KPACK_MAGIC)) != KPACK_MAGIC:
            raise DecodeError("It is no kpack archive.")
        content = location.content()
        archive = KpackArchive(source_of(content, self.source.context), location.name, 0, content.size)
        is_own = re.compile(re.escape(name) + r"(?:#([0-9]{1,9}))?").fullmatch
        for child in archive.children:
            match = is_own(child.name)
            if child.error and (match or not isinstance(child, Entry)):
                raise DecodeError(child.error)
            if match and isinstance(child, Entry):
                yield int(match[1] or 0), child

    @property
    def notice(self) -> str:
        """Why no code was found, if none was."""
        try:
            survey, (name, paths) = self.survey, self._marker.fields
        except DecodeError as error:
            return str(error)
        if survey.bundles or survey.errors:
            return "" if survey.bundles else survey.errors[0]
        if survey.archives:
            return (
                f"Its device code should be in {_listed(survey.archives)}, but nothing there is for {printable(name)}."
            )
        if survey.missing:
            return (
                "Its device code is in kpack archives, and none was found. calview looked for "
                f"{_listed(survey.missing)}."
            )
        return f"Its device code is in {_listed(paths)}, which can be found only from a file with a folder of its own."

    def facts(self) -> Iterable[Fact]:
        yield from super().facts()
        if not self.notice:
            yield from (Fact("Archive", str(location)) for location in self.survey.archives)

    def decode(self) -> Iterable[Node]:
        survey = self.survey
        for name in sorted(survey.bundles, key=lambda name: (len(name), name)):
            yield SplitBundle(self, name, self.offset, 0)
        yield from (Problem(self, error) for error in survey.errors)
        if not (survey.bundles or survey.errors):
            yield Missing(self, self.notice)


def _listed(paths: Sequence[Location | str]) -> str:
    more = f" and {len(paths) - _MOST_PATHS_TOLD:,} more" if len(paths) > _MOST_PATHS_TOLD else ""
    return ", ".join(printable(str(path)) for path in paths[:_MOST_PATHS_TOLD]) + more


class SplitBundle(Container):
    about = (
        "What was one bundle: the same code, for each target that has an archive. Offsets count in each code object."
    )
    leads_outside = True

    def __init__(self, code: SplitCode, name: str, offset: int, size: int) -> None:
        super().__init__(code, name, offset, size)
        # The runtime takes a target from the first archive that has it.
        self._found: dict[str, _Found] = {}
        for found in code.survey.bundles[name]:
            self._found.setdefault(EntryName(found.entry.row.target).short, found)

    @property
    def format(self) -> str:
        return "kpack entries"

    def traits(self) -> Iterable[str]:
        yield printable(", ".join(self._found))

    def facts(self) -> Iterable[Fact]:
        return (Fact(printable(target), str(found.location)) for target, found in self._found.items())

    @property
    def former_bundle(self) -> Node:
        return self

    def entry_name(self, part: Node) -> EntryName | None:
        found = self._found.get(part.name)
        return found and EntryName(found.entry.row.target)

    def decode(self) -> Iterable[Node]:
        for found in self._found.values():
            yield from attempt(self, partial(self._image, found.entry))

    def _image(self, entry: Entry) -> Iterable[Node]:
        content = entry.content()
        yield open_entry(self.source.unpacked(content, self), EntryName(entry.row.target), 0, content.size)

    def arrange(self, nodes: list[Node]) -> list[Node]:
        return nodes

    def child_at(self, offset: int) -> Node | None:
        return None

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        raise self.refusal(writes[0].node)

    def refusal(self, part: Node) -> EditError:
        found = self._found.get(part.name) or next(iter(self._found.values()))
        return EditError(f"This code lies in {found.location}. Open that archive, and edit {found.entry.path} there.")
