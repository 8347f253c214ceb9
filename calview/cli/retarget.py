"""Change the processor, xnack or sramecc in the header, the metadata, the notes and the bundle ID together.

The code itself is not translated. A feature that TARGET leaves out becomes "any".
"""

from argparse import ArgumentParser, Namespace

from calview.cli import options
from calview.cli.damage import tell_of_damage
from calview.cli.destination import Destination, add_destination
from calview.cli.output import print_edits, remark
from calview.cli.warnings import warn_of
from calview.core.errors import CalviewError
from calview.gpu.targets import parse_target
from calview.reports.retarget import NOT_TRANSLATED, SGPRS_RAISED, retarget

EXAMPLES = """
calview retarget demo:hsa gfx90a:xnack+ --dry-run
calview retarget demo:unknown pitcairn -o pitcairn.elf
calview retarget demo:hsa gfx942 --force --dry-run
"""


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    parser.add_argument("target", metavar="TARGET", help="a processor, a chip or a target ID such as gfx90a:xnack-")
    add_destination(parser)
    parser.add_argument("--from", dest="source", metavar="TARGET", help="which code to change, if there are several")
    parser.add_argument(
        "--force", action="store_true", help="do it even if the code is not safe there, or a part is damaged"
    )
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    destination = Destination(arguments)
    target = parse_target(arguments.target)
    source = None if arguments.source is None else parse_target(arguments.source)
    document = options.open_document(arguments, read_only=False)
    if tell_of_damage(document) and not arguments.force:
        raise CalviewError("What is damaged cannot be retargeted. Give --force to retarget the rest.")
    edits, findings, has_raised_sgprs = retarget(document, target, source=source, force=arguments.force)
    outcome = destination.save(document)
    with destination.reporting():
        print_edits(edits, as_json=arguments.json)
    warn_of(findings)
    remark(NOT_TRANSLATED if edits else f"The target is {target} already.")
    remark(SGPRS_RAISED if has_raised_sgprs else "")
    remark(outcome)
    return 0
