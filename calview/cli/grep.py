"""Find the instructions whose text matches a regular expression.

The exit status is 0 if one does, 1 if none does, and 2 if anything could not be read.
"""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from calview.cli import options
from calview.cli.batch import Batch, add_paths
from calview.cli.grep_forms import form_for
from calview.cli.output import remark
from calview.cli.streams import has_reader
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.text import quoted
from calview.gpu.targets import parse_target
from calview.reports.grep import Filter, Outcome, Search, outcomes_in, unknown_words_in_words
from calview.reports.patterns import Pattern

EXAMPLES = r"""
calview grep global_store demo:hsa
calview grep 's_waitcnt.*vmcnt\(0\)' demo:hsa --kernel saxpy -C 1
calview grep -c -i 'mul|fma' demo:cal demo:hsa
calview grep ds_ demo:hsa --json
"""
_MOST_TOLD = 5


def _line_count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise ArgumentTypeError(f"{quoted(text)} is no number of lines")
    return int(text)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("pattern", metavar="PATTERN", help="a regular expression, as in Python or grep -E")
    add_paths(parser)
    add("-c", "--count", action="store_true", help="only how many match in each file")
    add("-l", "--files-with-matches", action="store_true", help="only the names of the files in which one matches")
    add("-i", "--ignore-case", action="store_true", help="in any letter case")
    add("-F", "--fixed-strings", action="store_true", help="PATTERN is plain text, such as v[0:1]")
    add("-C", "--context", metavar="N", type=_line_count, default=0, help="also the N instructions before and after")
    add("--kernel", metavar="NAME", help="only this kernel: its name, a part of it, or a pattern with *")
    add("--target", metavar="TARGET", help="only code that this processor or target ID can load")
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    pattern = Pattern(arguments.pattern, ignores_case=arguments.ignore_case, is_fixed=arguments.fixed_strings)
    wanted = Filter(None if arguments.target is None else parse_target(arguments.target), arguments.kernel)
    batch = Batch(arguments)
    form = form_for(arguments, pattern, is_sole=[file.is_named for file in batch.files] == [True])
    search = Search(pattern, form.context, is_one_enough=arguments.files_with_matches)

    def report(document: Document) -> Iterator[tuple[str, Outcome | None]]:
        """None ends the file."""
        with closing(outcomes_in(document.root, wanted, search, partial(form.of_hits, document.name))) as outcomes:
            for outcome in outcomes:
                yield document.name, outcome
                if outcome.hits and search.is_one_enough:
                    break
        yield document.name, None

    wholes, hits, listings = defaultdict[str, Outcome](Outcome), 0, 0
    with closing(batch.stream(report)) as results:
        for file, outcome in results:
            if outcome:
                batch.write(form.joined(outcome.text))
                batch.reaching(outcome.reached)
                wholes[file].absorb(outcome)
                hits, listings = hits + outcome.hits, listings + outcome.listings
            else:
                batch.write(form.joined(form.of_file(file, wholes[file].hits)))
                _tell_of_doubts(batch, file, wholes.pop(file))
            if hits and not has_reader():
                break
    sys.stdout.write(form.ending)
    if not listings and not batch.has_failed and (wanted.kernel is not None or wanted.target):
        raise CalviewError(_nothing_to_search(wanted))
    remark("" if hits else pattern.advice)
    return batch.status(not hits)


def _tell_of_doubts(batch: Batch, file: str, whole: Outcome) -> None:
    unread = list({one.reason: one for one in whole.unread}.values())
    for path, reason, *_ in unread[:_MOST_TOLD]:
        place = file if path in ("", "/") else f"{file}: {path}"
        batch.tell(f"{place}: can't tell whether it matches. {reason}")
    if len(unread) > _MOST_TOLD:
        batch.tell(f"{file}: {len(unread) - _MOST_TOLD:,} more parts could not be read; 'calview check' lists them.")
    batch.has_failed |= any(one.is_failure for one in whole.unread)
    if whole.unknown_words:
        batch.tell(f"{file}: {unknown_words_in_words(whole.unknown_words)}")


def _nothing_to_search(wanted: Filter) -> str:
    if wanted.kernel is None:
        return f"There is no code for {wanted.target} to search."
    return f"No kernel{f' for {wanted.target}' if wanted.target else ''} has {quoted(wanted.kernel)} in its name."
