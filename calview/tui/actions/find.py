"""Moving the cursor by search, by go-to, and along links."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.paths import shared_parts
from calview.core.search import Query, walk_from
from calview.core.selectors import listed_address, resolve
from calview.core.storage import LARGE_FILE
from calview.core.walking import (
    find_all,
    instruction_at_same_number,
    locate,
    offset_in,
    places_in_steps,
    walk,
)
from calview.formats.model.code_object import CodeObject
from calview.formats.model.registers import KeyedValue
from calview.reports.folder import Folder, file_of
from calview.tui.jobs import Job
from calview.tui.state.question import Question
from calview.tui.workspace import Shell, Tool, Workspace

_MOST_MATCHES = 10_000


def _path_of(node: Node | None) -> str:
    return node.path if node else ""


class Matches:
    """Paths to step through, which may still be arriving."""

    def __init__(self, workspace: Workspace, kind: str, none_found: str) -> None:
        self._workspace = workspace
        self.kind, self.scope = kind, _path_of(workspace.shell.scope)
        self.content = workspace.document.content
        self._none_found = none_found
        self._origin = workspace.place
        self._index = -1
        self.reached = 0.0
        """How far through the file or the folder the walk has come, from 0 to 1."""
        self.job: Job[str] = Job(iter(()), self._progressed)

    def start(self, paths: Iterator[str | None]) -> None:
        self.job = Job(paths, self._progressed)
        self._workspace.shell.run_job(self.job)

    def take(self, paths: Sequence[str], index: int) -> None:
        self.job.found, self.job.is_running, self._index = list(paths), False, index
        self.step(0)

    def _progressed(self) -> None:
        shell, job = self._workspace.shell, self.job
        if job.found and self._index < 0 and self._workspace.place == self._origin and shell.is_idle:
            self.step(1)
        elif not job.is_running and (job.failure or not job.found):
            shell.say(job.failure or self._none_found, "error" if job.failure else "changed")
        self.report()

    def report(self) -> None:
        job, count, tally = self.job, len(self.job.found), ""
        if count > (self.kind == "selector"):
            tally = f"{self._index + 1} of {count:,}{'+' if job.is_running or job.was_stopped else ''}"
        if job.is_running:
            tally += f"  searching at {int(100 * self.reached)}%, Esc stops"
        self._workspace.shell.show_tally(tally.strip(), is_lasting=job.is_running)

    def step(self, direction: int) -> None:
        found, workspace = self.job.found, self._workspace
        if self.job.was_stopped and direction > 0 and self._index + 1 == len(found) < _MOST_MATCHES:
            self._origin = workspace.place
            workspace.shell.run_job(self.job)
            if self._index + 1 >= len(found) or workspace.place != self._origin:
                return
        if not found:
            is_over = not (self.job.is_running or self.job.was_stopped)
            message = self.job.failure or self._none_found if is_over else "Nothing was found so far."
            workspace.shell.say(message, "changed")
            return
        self._index = (max(self._index, -(direction > 0)) + direction) % len(found)
        workspace.go_to_path(found[self._index], unfold_views=self.kind == "selector")
        self.report()


def follow(workspace: Workspace, shell: Shell) -> None:
    node = workspace.node
    target = next(filter(None, (holder.leads_to for holder in reversed(node.lineage()[-3:]))), None)
    if target is None:
        raise CalviewError("This leads nowhere. Links, branches, symbols and section headers do.")
    workspace.go_to(target, through_links=node.owner is node)


class Finder(Tool):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._matches: Matches | None = None
        self._query = ""
        workspace.cancelled.subscribe(self.stop)
        workspace.renamed.subscribe(self.forget)

    def list_matches(self, kind: str, none_found: str, paths: Callable[[Matches], Iterator[str | None]]) -> None:
        self.stop()
        self._matches = matches = Matches(self.workspace, kind, none_found)
        matches.start(paths(matches))

    def take_matches(self, paths: Sequence[str], index: int) -> None:
        """Go to one of the rows of a list, from where `n` and `N` lead to the others."""
        self.stop()
        self._matches = Matches(self.workspace, "listed", "")
        self._matches.take(paths, index)

    def step_through(self, kind: str, direction: int) -> bool:
        """False if the matches at hand are of another kind, or from before an edit."""
        matches = self._matches
        if (
            matches is None
            or matches.scope != _path_of(self.shell.scope)
            or matches.kind != kind
            or matches.content is not self.document.content
        ):
            return False
        matches.step(direction)
        return True

    def stop(self) -> None:
        if self._matches and self._matches.job.is_running:
            self._matches.job.stop()
            self._matches.report()
            self.shell.say(f"The search was stopped. Press {self.workspace.key_of('next')} to go on.")

    def forget(self) -> None:
        self.stop()
        self._matches = None
        self.shell.show_tally("")

    # Search

    def ask_search(self) -> None:
        self.shell.ask(Question("Search", self.search, self._query, "names, keys, values and code"))

    def search(self, text: str) -> None:
        if not text.strip():
            return
        self._query, query = text, Query(text)
        self.shell.prompt.close()
        none_found = f"Nothing matches '{query.text}'."
        if set(text) & set("*^$|\\"):
            none_found += f" For a regular expression, press {self.workspace.key_of('find_instructions')}."
        self.list_matches("search", none_found, partial(self._hunt, query.matches, query.may_be_in, query))

    def step(self, direction: int) -> None:
        if self._matches and self._matches.kind != "search":
            self._matches.step(direction)
        elif not self._query:
            raise CalviewError("There is no search to repeat. Press / to start one.")
        elif not self.step_through("search", direction):
            self.search(self._query)
            if direction < 0:
                self.step_through("search", direction)

    def step_unnamed(self, direction: int) -> None:
        hunt = partial(self._hunt, lambda node: node.is_unnamed, _may_hold_keys, None)
        if not self.step_through("unnamed", direction):
            self.list_matches("unnamed", "Every entry in this file has a name.", hunt)
            if direction < 0:
                self.step_through("unnamed", direction)

    def _hunt(
        self, wanted: Callable[[Node], bool], enter: Callable[[Node], bool], query: Query | None, matches: Matches
    ) -> Iterator[str | None]:
        seen: set[str] = set()
        for node in self._from_the_cursor(enter, query, matches):
            if node and wanted(node) and (path := node.path) not in seen:
                seen.add(path)
                yield path
                if len(seen) >= _MOST_MATCHES:
                    matches.job.was_stopped = True
                    return
            else:
                yield None

    def _from_the_cursor(
        self, enter: Callable[[Node], bool], query: Query | None, matches: Matches
    ) -> Iterator[Node | None]:
        """In a tree of its own. Within a kernel, that kernel's parts come first."""
        if isinstance(self.document, Folder) and not self.shell.scope:
            yield from _through_folder(self.document, self.workspace.node, enter, query, matches)
            return
        root = self.document.decode_afresh()
        start = resolve(root, self.workspace.node.path) or root
        onward = walk_from(start, enter)
        if scope := self.shell.scope and resolve(root, self.shell.scope.path):
            rows, at = scope.children, start.lineage()[len(scope.lineage())].index + 1
            onward = (node for index in range(len(rows)) for node in walk(rows[(at + index) % len(rows)], enter))
        elif query and root.size > LARGE_FILE:
            onward = _with_kernels_early(onward, start, query)
        for node in chain(_through_links(start, enter), onward):
            if node.source is root.source and node.size:
                matches.reached = node.offset / root.size
            yield node

    # Go to

    def ask_place(self) -> None:
        self.shell.ask(Question("Go to", self.go_to, hint="an offset or a selector"))

    def go_to(self, text: str) -> None:
        """A number may be both an offset and an address in the code. Then `n` leads to the other."""
        whole = self.workspace.byte_cursor.whole if self.shell.is_in_bytes else self.document.root
        self.shell.prompt.close()
        offset = offset_in(text, whole)
        if offset is not None and listed_address(text) is None:
            self._go_to_offset(text, locate(whole, offset), offset)
        elif text.strip():
            self.list_matches("selector", "", partial(self._selected, text))

    def _go_to_offset(self, text: str, node: Node, offset: int) -> None:
        scope = self.workspace.node.nearest(CodeObject) or node.nearest(CodeObject)
        if other := scope and instruction_at_same_number(text, scope):
            self.list_matches("selector", "", lambda _: iter((node.path, other.path)))
            key = self.workspace.key_of("next")
            self.shell.say(
                f"This is offset {text.strip()} of the file. {key} goes to the code at that address.", "changed"
            )
        else:
            self.workspace.go_to(node)
        self.workspace.show_byte(offset)

    def _selected(self, text: str, matches: Matches) -> Iterator[str | None]:
        """Of several matches, the one nearest to the cursor comes first."""
        if isinstance(self.document, Folder):
            for path, share_done in self.document.paths_selected(text, self.workspace.node):
                matches.reached = share_done
                yield path
            return
        here, paths = self.workspace.node.owner.path, []
        for found in places_in_steps(self.document.decode_afresh(), text):
            if isinstance(found, Node):
                paths.append(found.path)
            else:
                matches.reached = found / max(self.document.content.size, 1)
                yield None
        # What was taken for an offset comes last.
        is_also_offset = len(paths) > 1 and offset_in(text, self.document.root) is not None
        nearness = [shared_parts(here, path) for path in (paths[:-1] if is_also_offset else paths)]
        first = nearness.index(max(nearness))
        yield from paths[first:] + paths[:first]


def _through_folder(
    folder: Folder, cursor: Node, enter: Callable[[Node], bool], query: Query | None, matches: Matches
) -> Iterator[Node | None]:
    """One file at a time. After the one that the cursor is in, the names of files and kernels come before the rest."""
    first, path = folder.index_at(cursor), cursor.path

    def all_of(root: Node) -> Iterator[Node]:
        start = resolve(root, path) or root
        return chain(_through_links(start, enter), walk_from(start, enter))

    def names_in(root: Node) -> Iterator[Node]:
        yield from walk(root, lambda node: file_of(node) is None)
        yield from _kernels_named(root, query) if query else ()

    if (file := file_of(cursor)) and file is not cursor:
        yield from all_of(folder.tree_of(file.listed))
    for nodes_of in (names_in, all_of):
        for root, share_done in folder.trees(first):
            matches.reached = share_done
            yield from nodes_of(root) if root else ()
            yield None


def _with_kernels_early(nodes: Iterator[Node], start: Node, query: Query) -> Iterator[Node]:
    """In a library, once the code object at the cursor is done, the kernels' names come before all the rest."""
    home = start.nearest(CodeObject)
    for node in nodes if home else ():
        yield node
        if node.nearest(CodeObject) is not home:
            break
    yield from _kernels_named(start.lineage()[0], query)
    yield from nodes


def _kernels_named(root: Node, query: Query) -> Iterator[Node]:
    for code_object in find_all(root, CodeObject):
        is_named = all(map(code_object.mentions, query.text.split()))
        kernels = code_object.child("kernels") if is_named else None
        yield from kernels.children if kernels else [code_object]


def _may_hold_keys(node: Node) -> bool:
    return not node.is_bulk and not (node.is_view and not node.error) and node.may_contain(KeyedValue)


def _through_links(view: Node, enter: Callable[[Node], bool]) -> Iterable[Node]:
    for link in view.children if view.is_view and view.owner is view and not view.is_transparent else ():
        yield from walk(link.owner, lambda node: not node.is_bulk and enter(node))
