"""The A and B of `calview diff`: two files, or the files beneath two folders."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from calview.cli import options
from calview.cli.output import remark
from calview.core.document import Document
from calview.core.errors import CalviewError, SelectorError
from calview.formats.model.image import Image
from calview.reports.diff.folders import FilePair, file_pairs
from calview.reports.files import Found

Result = TypeVar("Result")


class Inputs:
    def __init__(self, arguments: Namespace) -> None:
        self._arguments = arguments
        old, new = arguments.old, arguments.new
        self.are_folders = os.path.isdir(old) and os.path.isdir(new)
        self.has_failed = False
        """Some file in a folder could not be compared."""
        self.pair_count = 0
        # As with diff(1), a folder set against a file stands for its file of that name.
        self._paths = [
            os.path.join(path, os.path.basename(other)) if os.path.isdir(path) and not self.are_folders else path
            for path, other in ((old, new), (new, old))
        ]

    def documents(self) -> tuple[Document, Document]:
        old = options.open_document(self._arguments, self._paths[0])
        is_one_file = self._paths[0] == self._paths[1]
        return old, old if is_one_file else options.open_document(self._arguments, self._paths[1])

    def results(self, report: Callable[[str, Document | None, Document | None], Iterable[Result]]) -> Iterator[Result]:
        """`report` is given each pair's name, and None for a file that a folder lacks. A bad file stops no other."""
        if not self.are_folders:
            self.pair_count = 1
            yield from report("", *self.documents())
            return
        unselected, has_any = None, False
        for pair in file_pairs(*self._paths):
            try:
                old, new = self._opened(pair)
                if old or new:
                    has_any = True
                    yield from report(pair.name, old, new)
                    self.pair_count += bool(old and new)
            except SelectorError as error:
                unselected = error
            except CalviewError as error:
                self.tell_unknown(str(error) if pair.name in str(error) else f"{pair.name}: {error}")
        if unselected and not self.pair_count:
            raise unselected
        if not (has_any or self.has_failed):
            raise CalviewError("Neither folder has an AMD GPU file.")

    def tell_unknown(self, message: str) -> None:
        self.has_failed = True
        remark(f"calview: {message}")

    def status(self, has_findings: bool) -> int:
        return 2 if self.has_failed else int(has_findings)

    def _opened(self, pair: FilePair) -> tuple[Document | None, Document | None]:
        """None for both, if neither has to do with a GPU."""
        old, new = map(self._open, (pair.old, pair.new))
        images = (document.root for document in (old, new) if document)
        is_wanted = any(isinstance(image, Image) and (image.is_gpu_file or image.hidden_code) for image in images)
        return (old, new) if is_wanted else (None, None)

    def _open(self, file: Found | None) -> Document | None:
        if file and file.error:
            raise CalviewError(file.error)
        return options.open_document(self._arguments, file.name) if file else None
