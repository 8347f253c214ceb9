"""List the note types, loader keys, registers, fields and values that have names, or write them as a header."""

from argparse import ArgumentParser, Namespace

from calview.cli import options
from calview.cli.destination import Output
from calview.cli.output import paint, remark
from calview.core.errors import CalviewError
from calview.core.text import did_you_mean, quoted
from calview.reports.names.catalogue import Named, all_named
from calview.reports.names.headers import SUFFIXES, Language, header_text

EXAMPLES = """
calview names --gpu rv770 'SQ_PGM_*_PS'
calview names '8000104?'
calview names --gpu tahiti COMPUTE_PGM --format c
calview names --gpu evergreen --format python -o evergreen.py
"""
_NAME_WIDTH = 46


def configure(parser: ArgumentParser) -> None:
    about = "only where a name, a key, a field or a value holds this text, or matches it with *"
    parser.add_argument("pattern", metavar="PATTERN", nargs="?", default="", help=about)
    parser.add_argument("--format", type=str.lower, choices=list(SUFFIXES), help="write constants for a program")
    parser.add_argument("-o", "--output", metavar="OUT", help="with --format, write to OUT instead of printing")
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    gpu, names = options.chosen_gpu(arguments), options.chosen_names(arguments)
    if arguments.json and arguments.format not in (None, "json"):
        raise CalviewError(f"Give either --json or --format {arguments.format}, not both.")
    language: Language | None = "json" if arguments.json else arguments.format
    if arguments.output is not None and not language:
        raise CalviewError("-o needs --format c, python or json.")
    catalogue = all_named(gpu, names)
    chosen = [named for named in catalogue if named.matches(arguments.pattern)]
    lacking = "" if gpu else "Registers are left out, since their names depend on the GPU. Give one with --gpu."
    if not chosen:
        hint = did_you_mean(arguments.pattern.replace("*", ""), (named.name for named in catalogue))
        raise CalviewError(f"No name matches {quoted(arguments.pattern)}.{hint} {lacking}".strip())
    if language:
        text = header_text(chosen, gpu, language)
        Output("-" if arguments.output is None else arguments.output, arguments).write([text.encode()], is_text=True)
    else:
        for named in chosen:
            _print_named(named)
    remark(lacking)
    return 0


def _print_named(named: Named) -> None:
    sureness = f"{named.kind}, {named.origin.confidence}"
    print(f"{named.spelt_number:>8}  {paint(named.name.ljust(_NAME_WIDTH), 'bold')} {paint(sureness, 'dim')}")
    if named.values:
        doubt = f"[{named.values_origin.confidence}] " if named.values_origin else ""
        print(f"{'':12}{paint(doubt + ', '.join(f'{code} {name}' for code, name, _ in named.values), 'cyan')}")
    for one in named.fields:
        doubt = "" if one.origin.confidence == named.origin.confidence else f"[{one.origin.confidence}] "
        values = doubt + ", ".join(f"{code} {name}" for code, name, _ in one.values)
        print(f"{'':10}{one.bits:>6}  {paint(one.field.name.ljust(_NAME_WIDTH - 8))} {paint(values, 'cyan')}".rstrip())
