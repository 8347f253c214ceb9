"""List the code objects in files and folders, or find those that hold nothing a given GPU could load."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from calview import api
from calview.cli import options
from calview.cli.batch import Batch, add_paths
from calview.cli.output import paint, print_rows, remark
from calview.cli.table import print_table
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.text import counted
from calview.formats.model.image import RawBytes
from calview.gpu.processors import all_gpus
from calview.gpu.targets import Target, parse_target
from calview.reports.targets import Inventory, surroundings

EXAMPLES = """
calview targets demo:hsa demo:cal
calview targets demo:hsa --for gfx90a:xnack-
calview targets demo:hsa --json
"""
_MOST_DAMAGE_TOLD = 10


def configure(parser: ArgumentParser) -> None:
    add_paths(parser)
    words = (
        "name the files and bundles with nothing that this GPU can load, and exit 1 if there are any; may be repeated"
    )
    parser.add_argument("--for", dest="devices", metavar="TARGET", action="append", default=[], help=words)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    devices = list(dict.fromkeys(map(_device, arguments.devices)))
    batch = Batch(arguments)

    def report(document: Document) -> Iterator[Inventory]:
        root = api.image_of(document)
        inventory = Inventory(document.name, root.format, batch.tracking(surroundings(root)), devices)
        for path, error in inventory.damage[:_MOST_DAMAGE_TOLD]:
            batch.tell(f"{document.name}: {path}: {error}")
        if len(inventory.damage) > _MOST_DAMAGE_TOLD:
            batch.tell(f"{document.name}: {len(inventory.damage) - _MOST_DAMAGE_TOLD:,} more parts are damaged.")
        for words in inventory.remarks:
            batch.tell(f"{document.name}: {words}")
        if root.is_gpu_file or (devices and not isinstance(root, RawBytes)):
            yield inventory

    inventories = batch.collect(report)
    if arguments.json:
        asked: Sequence[Target | None] = devices or (None,)
        print_rows(row for one in inventories for device in asked for row in _json_rows(one, device))
    for inventory in inventories:
        for device in devices:
            _print_coverage(inventory, device, as_remarks=arguments.json)
        if not devices and not arguments.json:
            _print_inventory(inventory)
    gaps = [gap for inventory in inventories for device in devices for gap in inventory.gaps(device)]
    is_incomplete = bool(gaps) or any(inventory.damage for inventory in inventories)
    return batch.status(any(gap.is_certain for gap in gaps)) or (2 if is_incomplete else 0)


def _device(text: str) -> Target:
    device = parse_target(text)
    if device.gpu not in all_gpus():
        raise CalviewError(f"--for needs one processor, such as gfx1030, and {device.gpu.label} is a whole family.")
    return device


def _json_rows(inventory: Inventory, device: Target | None) -> Iterator[dict[str, Any]]:
    gaps = {gap.path for gap in inventory.gaps(device)} if device else ()
    for row in inventory.rows:
        verdict = {"for": str(device), "loadable": row.runs_on(device), "gap": row.bundle in gaps} if device else {}
        yield {"file": inventory.file} | row.as_json() | verdict


def _print_inventory(inventory: Inventory) -> None:
    """The summary comes last, where it is still on the screen after a long table."""
    name = paint(inventory.file, "bold")
    if [row.path for row in inventory.rows] == ["/"]:
        print(f"{name}: {paint(inventory.format)}, for {', '.join(inventory.rows[0].target_ids) or 'no known GPU'}")
        return
    print(f"{name}: {paint(inventory.format)}")
    rows = ((", ".join(row.target_ids) or None, row.format, row.size, row.path) for row in inventory.rows)
    print_table(("target", "format", "bytes", "path"), rows, "  ", cut=False)
    print(f"  {paint(inventory.summary)}")


def _print_coverage(inventory: Inventory, device: Target, *, as_remarks: bool) -> None:
    gaps, count = inventory.gaps(device), len(inventory.bundles)
    answer = "nothing for" if any(gap.is_certain for gap in gaps) else "can't tell for"
    if not gaps:
        matches = (name for row in inventory.rows if row.runs_on(device) for name in row.target_ids)
        where = f" in all {count:,} bundles" if count > 1 else ""
        lines = [f"{inventory.file}: has code for {device}{where} ({', '.join(dict.fromkeys(matches))})"]
    elif count <= 1 and gaps[0].path == "/":
        lines = [f"{inventory.file}: {answer} {device}: it {gaps[0].reason}"]
    else:
        lines = [f"{inventory.file}: {answer} {device} in {len(gaps):,} of {counted(count, 'bundle')}"]
        places = [("the code outside bundles" if gap.path == "/" else gap.path, gap.reason) for gap in gaps]
        lines += _without_repeats(places)
    if as_remarks:
        for line in lines if gaps else ():
            remark(line)
    else:
        print("\n".join([paint(lines[0], "red" if gaps else "green"), *map(paint, lines[1:])]))


def _without_repeats(places: Sequence[tuple[str, str]]) -> Iterator[str]:
    """The bundles of one library mostly have the same long list of targets."""
    for (_, reason), (path, same) in pairwise([("", ""), *places]):
        yield f"  {path} {'likewise' if same == reason else same}"
