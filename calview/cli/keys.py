"""Compare what each key holds across many files, and look for what explains it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from calview.cli import options
from calview.cli.batch import Batch, add_paths
from calview.cli.output import paint, print_rows, remark
from calview.cli.table import print_table
from calview.core.document import Document
from calview.core.text import counted
from calview.core.walking import find_all
from calview.formats.model.code_object import CodeObject
from calview.reports.keys import KeyUse, key_row, key_uses
from calview.reports.keys_samples import Sample, samples_in

EXAMPLES = """
calview keys demo:cal demo:unknown
calview keys demo:unknown --unknown
calview keys demo:cal demo:unknown --key 0x80002001
"""
_VALUES_SHOWN, _RELATIONS_SHOWN = 4, 8


def configure(parser: ArgumentParser) -> None:
    add_paths(parser)
    parser.add_argument("--key", help="list this key (hexadecimal, or a name) for each kernel, with its relations")
    parser.add_argument("--unknown", action="store_true", help="keep to keys that have no name")
    parser.add_argument("--relations", action="store_true", help="look for the relations of every key that is listed")
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    batch, is_one_key = Batch(arguments), arguments.key is not None
    with_relations = is_one_key or arguments.relations

    def samples(document: Document) -> Iterator[Sample]:
        for code_object in batch.tracking(find_all(document.root, CodeObject)):
            yield from samples_in(document.name, code_object, with_facts=with_relations)

    found = batch.collect(samples)
    uses = list(key_uses(found, options.chosen_names(arguments), arguments.key))
    uses = [use for use in uses if not (arguments.unknown and use.register)]
    if arguments.json:
        print_rows(key_row(use, with_kernels=is_one_key, with_relations=with_relations) for use in uses)
    elif is_one_key:
        for use in uses:
            _print_kernels(use)
            _print_relations(use)
    else:
        print_table(("family", "key", "name", "count", "values"), map(_summary, uses))
        for use in uses if with_relations else ():
            if use.family.relations(use.key):
                print(f"\n{_title(use)}")
                _print_relations(use)
    if not uses:
        what = f"{'unnamed key' if arguments.unknown else 'key'}{f' {arguments.key}' if is_one_key else ''}"
        remark(f"There is no {what} in {counted(len(found), 'list')} of pairs.")
    return batch.status()


def _name(use: KeyUse) -> str | None:
    return f"{use.name} (yours)" if use.register and use.register.origin.confidence == "user" else use.name


def _summary(use: KeyUse) -> tuple[object, ...]:
    counts = use.value_counts
    shown = [
        use.codec.show(value, 32) + (f" ×{count}" if len(counts) > 1 else "") for value, count in counts[:_VALUES_SHOWN]
    ]
    more = f" and {len(counts) - _VALUES_SHOWN:,} more" if len(counts) > _VALUES_SHOWN else ""
    return use.family.label, f"{use.key:04X}", _name(use), len(use.occurrences), ", ".join(shown) + more


def _title(use: KeyUse) -> str:
    amounts = f"{counted(len(use.occurrences), 'time')}, {counted(len(use.value_counts), 'value')}"
    return paint(f"{use.key:04X} {_name(use) or '(no name)'} on {use.family.label}: {amounts}", "bold")


def _print_kernels(use: KeyUse) -> None:
    print(_title(use))
    rows = ((f"0x{value:08X}", value, sample.kernel, sample.file) for sample, value in use.occurrences)
    print_table(("value", "decimal", "kernel", "file"), rows, indent="  ")


def _print_relations(use: KeyUse) -> None:
    relations = use.family.relations(use.key)
    for relation in (relations or [])[:_RELATIONS_SHOWN]:
        support = f"({relation.images} images{f' of {relation.among}' if relation.among else ''}, no exception)"
        print(f"  {paint(relation.text, 'green')}  {paint(support, 'dim')}")
    if relations is None:
        print(paint("  No relation is offered: the value varies in too few images.", "dim"))
    elif not relations:
        print(paint("  No relation was found.", "dim"))
    elif len(relations) > _RELATIONS_SHOWN:
        print(paint(f"  --json lists {len(relations) - _RELATIONS_SHOWN} weaker ones too.", "dim"))
