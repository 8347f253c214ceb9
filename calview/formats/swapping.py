"""Putting another code object or CAL image in the place of one. The containers round it then make room."""

from contextlib import suppress

from calview.core.content import Content
from calview.core.errors import CalviewError, EditError
from calview.core.node import Node
from calview.core.ownership import source_of
from calview.core.text import counted, printable, shorten
from calview.core.walking import walk
from calview.formats.hsa.envelope import Envelope
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import Image, RawBytes
from calview.formats.model.settings import Settings
from calview.formats.offload.entries import entry_id_of, entry_name_of
from calview.formats.offload.intermediate import Intermediate
from calview.formats.registry import open_root
from calview.gpu.targets import can_load


def is_swappable(image: Node) -> bool:
    """Bytes that a container lists for a target may be a code object that is damaged."""
    return isinstance(image, CodeObject | Intermediate) or (isinstance(image, RawBytes) and bool(entry_name_of(image)))


def require_fit(old: Image, data: bytes, name: str = "The replacement") -> None:
    """Refuses `data`, by that name, unless it is a sound image that the place of `old` can hold."""
    if not is_swappable(old):
        raise EditError(f"Only a code object or a CAL image can be replaced as a whole, and this is: {old.summary}.")
    new = open_root(source_of(Content(data), Settings()), name)
    if not isinstance(new, CodeObject | Intermediate):
        advice = " 'calview extract' writes out the code objects in it." if new.is_gpu_file else ""
        raise EditError(f"{name} is no code object or CAL image, but: {new.summary}.{advice}")
    if old.parent is not None and not isinstance(old, RawBytes) and _kind(new, old) != _kind(old, old):
        raise EditError(f"{name} is another kind of image ({new.format}) than this place holds ({old.format}).")
    parts = walk(new, lambda part: part is new)
    if damage := next((part.error for part in parts if part.error), None):
        raise EditError(f"{name} is damaged: {damage}")
    entry = entry_name_of(old)
    if entry and entry.target and isinstance(new, CodeObject) and new.target and not can_load(new.target, entry.target):
        label = entry_id_of(old)
        advice = f" To list it under its own target, first set {label.path}." if label else ""
        raise EditError(f"{name} is for {new.target}, but the entry is listed as {entry.target_id}.{advice}")


def _kind(image: Image, place: Image) -> object:
    """HSA's versions stand in for each other, except in a container that was made for one of them."""
    is_hsa = image.format.startswith("HSA")
    return "HSA" if is_hsa and not isinstance(place.parent, Envelope) else type(image)


def differences(old: Image, new: Image) -> str:
    """What the user should know of an image that has taken the place of another."""
    words = [f"now {new.summary}", f"it had {counted(old.size, 'byte')}"]
    if isinstance(old, CodeObject) and isinstance(new, CodeObject):
        with suppress(CalviewError):
            if old.target and new.target and old.target.gpu != new.target.gpu:
                words.append(f"the old one was for {old.gpu_label}")
            kept = {usage.name for usage in new.usages()}
            if lost := [usage.name for usage in old.usages() if usage.name not in kept]:
                words.append(f"{counted(len(lost), 'kernel')} gone, such as {shorten(printable(lost[0]), 60)}")
    if new.caveat and new.caveat != old.caveat:
        words.append(f"it is {new.caveat}")
    return "; ".join(words)
