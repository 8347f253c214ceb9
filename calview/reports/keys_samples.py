"""What each image says, as plain numbers: its keys' values, and the sizes and notes that might explain them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from calview.core.node import Node
from calview.core.walking import find_all
from calview.formats.cal.encoding import Encoding
from calview.formats.cal.image import CalImage
from calview.formats.cal.layout import NoteType
from calview.formats.cal.proginfo import user_data_end
from calview.formats.cal.writer import unpack_words
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import gpu_of, kernel_name_of
from calview.formats.model.pairs import read_pairs
from calview.formats.model.registers import KeyedValue
from calview.formats.opencl.container import ContainedKernel, OpenClContainer
from calview.formats.opencl.parts import KERNEL_HEADER
from calview.gpu.processors import Gpu

_WORDS_COMPARED = {NoteType.PROGINFO: 0, NoteType.UAV_OP_MASK: 32}
_WORDS_OF_A_FIRST_ENTRY = 4
_NUMBERS_LINE = re.compile(r"^;([A-Za-z:]+):(\d{1,10}(?::\d{1,10}){0,2})\r?$", re.MULTILINE)
_ARGUMENT_TAG = re.compile(r"^;(pointer|value|image|sampler|counter):", re.MULTILINE)


class Sample(NamedTuple):
    """One list of pairs: a programinfo note, or its like in another format."""

    file: str
    path: str
    kernel: str | None
    gpu: Gpu | None
    pairs: list[tuple[int, int]]
    key_unit: int
    """4 where keys are byte addresses."""
    identity: int
    """The same for copies of one image, which are no further evidence."""
    facts: dict[str, int]
    metadata: dict[str, int] | None = None
    """From the container, if there is one. What it leaves out counts as 0."""


def samples_in(file: str, code_object: CodeObject, *, with_facts: bool) -> Iterator[Sample]:
    if isinstance(code_object, OpenClContainer):
        for kernel in code_object.kernels(code_object):
            assert isinstance(kernel, ContainedKernel)
            if isinstance(image := kernel.parts()["image"], CalImage):
                metadata = dict(_container_facts(kernel)) if with_facts else None
                yield from (sample._replace(metadata=metadata) for sample in _cal_samples(file, image, with_facts))
    elif isinstance(code_object, CalImage):
        yield from _cal_samples(file, code_object, with_facts)
    else:
        yield from _other_samples(file, find_all(code_object, KeyedValue))


def _cal_samples(file: str, image: CalImage, with_facts: bool) -> Iterator[Sample]:
    for encoding in find_all(image, Encoding):
        if (note := encoding.proginfo) and (pairs := read_pairs(note.payload)):
            facts = dict(_encoding_facts(encoding, dict(pairs))) if with_facts else {}
            yield Sample(file, note.path, image.kernel_name, encoding.gpu, pairs, 1, hash(encoding.data), facts)


def _other_samples(file: str, values: Iterable[KeyedValue]) -> Iterator[Sample]:
    for (path, kernel), group in groupby(values, _list_of):
        nodes = list(group)
        pairs = [(node.key, node.code) for node in nodes]
        yield Sample(file, path, kernel, gpu_of(nodes[0]), pairs, nodes[0].key_unit, hash(tuple(pairs)), {})


def _list_of(node: Node) -> tuple[str, str | None]:
    return node.path.rpartition("/")[0], kernel_name_of(node)


def _encoding_facts(encoding: Encoding, values: dict[int, int]) -> Iterator[tuple[str, int]]:
    if code := encoding.child(".text"):
        yield "the size of the code", code.size
    if (end := user_data_end(values)) is not None:
        yield "the end of the last user-data element", end
    for kind in NoteType:
        if note := encoding.note(kind):
            name = f"note {kind.value} ({kind.name})"
            yield f"the size of {name}", note.payload_size
            words = unpack_words(note.payload[: 4 * _WORDS_COMPARED.get(kind, _WORDS_OF_A_FIRST_ENTRY)])
            yield from ((f"word {index} of {name}", word) for index, word in enumerate(words))


def _container_facts(kernel: ContainedKernel) -> Iterator[tuple[str, int]]:
    parts = kernel.parts()
    if (header := parts["header"]) and header.size >= KERNEL_HEADER.size:
        for name, value in zip(KERNEL_HEADER.offsets, unpack_words(header.data), strict=False):
            yield f"the kernel header's {name}", value
    text = parts["metadata"].data.decode("ascii", "replace") if parts["metadata"] else ""
    for tag, numbers in _NUMBERS_LINE.findall(text):
        for place, number in enumerate(numbers.split(":"), 1):
            yield f"{f'number {place} of ' if ':' in numbers else ''}the metadata's ;{tag}:", int(number)
    for tag, count in Counter(_ARGUMENT_TAG.findall(text)).items():
        yield f"the count of the metadata's ;{tag}: lines", count
