"""Telling the user that a result may be incomplete."""

import sys

from calview import api
from calview.cli.output import remark
from calview.cli.streams import has_reader
from calview.core.document import Document
from calview.formats.model.image import RawBytes
from calview.reports.targets import damage_in, why_no_kernels

_MOST_TOLD = 5


def tell_of_damage(document: Document) -> bool:
    """Whether any part that might hold code could not be read."""
    damage = damage_in(document.root)
    for path, error in damage[:_MOST_TOLD]:
        remark(f"calview: {document.name} is damaged, so this may be incomplete. {path}: {error}")
    if len(damage) > _MOST_TOLD:
        remark(f"calview: {len(damage) - _MOST_TOLD:,} more parts are damaged; 'calview check' lists them.")
    return bool(damage)


def tell_how_it_was_read(document: Document, if_nothing: str = "") -> None:
    """Damage, the file's notice, or else why there is no result. Nothing, if the reader has left."""
    sys.stdout.flush()
    if has_reader():
        remark("" if tell_of_damage(document) else if_nothing)
        remark(api.notice_of(document) or (if_nothing and why_no_kernels(document.root)))


def status_of(document: Document) -> int:
    """The exit status: 2 if some of the file's code may be missing from a result."""
    image = api.image_of(document)
    return 2 if image.hidden_code or isinstance(image, RawBytes) or damage_in(image) else 0
