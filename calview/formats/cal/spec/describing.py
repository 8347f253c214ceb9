"""From an encoding in a real image to the shortest spec that builds it again."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol, runtime_checkable

from calview.core.errors import CalviewError, DecodeError, SelectorError
from calview.core.node import Node
from calview.core.schema import HexInt, SchemaError, Values
from calview.core.walking import find_all, walk
from calview.formats.cal.encoding import Encoding
from calview.formats.cal.image import CalImage
from calview.formats.cal.kernel import CalKernel
from calview.formats.cal.layout import NoteType
from calview.formats.cal.spec import resources
from calview.formats.cal.spec.building import PairList, Spec
from calview.formats.cal.spec.keys import AS_MULTI2C, WORDS_VERSION, model_for, spec_schema
from calview.formats.cal.spec.model import Model, Pairs, keys_by_name
from calview.formats.cal.spec.sources import with_source
from calview.formats.cal.writer import unpack_words
from calview.formats.model.image import kernel_name_of
from calview.formats.model.pairs import read_pairs
from calview.gpu.cal_machines import d_machine_of, il_machine_of
from calview.gpu.processors import Gpu

_MOST_LISTED = 12
_RENDER_TARGETS = 8


class Description(NamedTuple):
    table: Values
    """The spec, as TOML would give it."""
    is_exact: bool | None
    """Whether it builds the whole image again, byte for byte. None for a listing, which is no image."""


class _ListedPairs(Protocol):
    @property
    def pairs(self) -> Sequence[tuple[int, int]]: ...
    @property
    def mistake(self) -> str: ...


@runtime_checkable
class _Listing(Protocol):
    """A pasted listing of pairs. That format builds on this one, and so cannot be imported here."""

    @property
    def listing(self) -> _ListedPairs: ...
    @property
    def gpu(self) -> Gpu | None: ...
    @property
    def stage(self) -> int: ...


def _sole_program(nodes: list[Node]) -> Encoding:
    """The one encoding of machine code that the nodes are, hold or belong to."""
    found = list({program.path: program for node in nodes for program in _programs(node.owner)}.values())
    if not found:
        raise CalviewError("There is no CAL image here, and a spec describes nothing else.")
    if len(found) > 1:
        names = [kernel_name_of(program) for program in found]
        choices = [
            name if name and names.count(name) == 1 else one.path for name, one in zip(names, found, strict=True)
        ]
        listed = "".join(f"\n  {choice}" for choice in choices[:_MOST_LISTED]) + (
            "\n  …" if len(found) > _MOST_LISTED else ""
        )
        raise SelectorError(f"There are {len(found)} programs here; add one of these as the selector:{listed}")
    return found[0]


def _programs(node: Node) -> Iterator[Encoding]:
    kernel = node.nearest(CalKernel)
    own = kernel.encoding if kernel else node.nearest(Encoding)
    within = node.parent if node.is_transparent and node.parent else node
    for encoding in [own] if own else find_all(within, Encoding):
        beside = encoding.image.programs if encoding.is_il and isinstance(encoding.image, CalImage) else []
        yield from beside or [encoding]


def describe(nodes: list[Node], *, as_source: bool = False) -> Description:
    """Of the one program that the nodes lead to, or of the listing of pairs that they are in."""
    if nodes and isinstance(root := nodes[0].lineage()[0], _Listing):
        return _describe_listing(root)
    return _describe_program(_sole_program(nodes), as_source)


def _describe_program(encoding: Encoding, as_source: bool) -> Description:
    il = next((other for other in find_all(encoding.image, Encoding) if other.is_il), None)
    gpu, stage, machine = encoding.gpu, encoding.entry.d_type, encoding.entry.d_machine
    values = _contents(encoding) | {"version": WORDS_VERSION, "gpu": gpu, "stage": stage}
    if not gpu or d_machine_of(gpu) != machine:
        values["machine"] = machine
    if il and il.path != encoding.path:
        values["il"] = _il_contents(il, values)

    pairs = read_pairs(encoding.proginfo.payload) if encoding.proginfo else []
    table = _table(values, pairs)
    spec = Spec(table)
    is_exact = spec.image() == encoding.image.data
    if not is_exact and as_source:
        rearranged = _table(values | {"elf_layout": AS_MULTI2C}, pairs)
        if is_exact := Spec(rearranged).image() == encoding.image.data:
            table = rearranged
    return Description(with_source(table, spec.needs(), encoding, il) if as_source else table, is_exact)


def _describe_listing(listing: _Listing) -> Description:
    """It has no notes, so what they would say is taken from the pairs, as far as that goes."""
    if listing.listing.mistake:
        raise CalviewError(listing.listing.mistake)
    gpu, pairs = listing.gpu, list(listing.listing.pairs)
    values = resources.resource_variables({}, b"") | {"code": b"", "scratch_buffers": [], "uav_mask": []}
    if gpu and gpu.is_terascale:
        mask = Pairs(gpu, pairs).get("CB_SHADER_MASK")
        values["outputs"] = [output for output in range(_RENDER_TARGETS) if mask >> 4 * output & 0xF]
    table = _table(values | {"version": WORDS_VERSION, "gpu": gpu, "stage": listing.stage}, pairs)
    in_notes = ("scratch_buffers", "uav_mask")
    return Description({name: value for name, value in table.items() if name not in in_notes}, None)


def _table(values: Values, pairs: PairList) -> Values:
    table, gpu = None, values["gpu"]
    if gpu and (model := model_for(gpu, values["stage"])):
        with suppress(SchemaError):
            table = _by_variables(values, gpu, model, pairs)
    return table or _shortened(values | {"pairs": pairs}, None)


def _contents(encoding: Encoding) -> Values:
    """All but the programinfo."""
    if damaged := next((node for node in walk(encoding, lambda node: not node.is_bulk) if node.error), None):
        raise DecodeError(f"{damaged.path} is damaged, so no spec would be true to it. {damaged.error}")
    notes = {kind: unpack_words(note.payload) for kind in NoteType if (note := encoding.note(kind))}
    code, constants, symbols = (encoding.child(name) for name in (".text", ".data", ".symtab"))
    return resources.resource_variables(notes, constants.data if constants else b"") | {
        "code": code.data if code else b"",
        "symbols": bool(symbols and len(symbols.children) > 1),
        "scratch_buffers": notes.get(NoteType.SCRATCH_BUFFERS, []),
        "uav_mask": resources.numbers_in_mask(notes.get(NoteType.UAV_OP_MASK, ())),
    }


def _il_contents(il: Encoding, beside: Values) -> Values:
    values = _contents(il)
    if not beside["gpu"] or il_machine_of(beside["gpu"]) != il.entry.d_machine:
        values["machine"] = il.entry.d_machine
    usual = {name: beside[name] for name in resources.SHARED_KEYS} | {"scratch_buffers": [0]}
    return {name: value for name, value in values.items() if value != usual.get(name)}


def _by_variables(values: Values, gpu: Gpu, model: Model, pairs: PairList) -> Values | None:
    """None if the pairs are in an order, or repeat in a way, that overrides cannot give."""
    stated = model.variables(gpu, Pairs(gpu, pairs))
    stated.setdefault("scratch", model.scratch_unit * next(iter(values["scratch_buffers"]), 0))
    table = _shortened(values | stated, model)
    if overrides := _overrides(gpu, dict(Spec(table).pairs()), dict(pairs)):
        table["override"] = overrides
    return table if Spec(table).pairs() == pairs else None


def _overrides(gpu: Gpu, usual: dict[int, int], actual: dict[int, int]) -> Values:
    known = {key: name for name, key in keys_by_name(gpu).items()}
    names = {key: known.get(key, f"0x{key:04X}") for key in usual | actual}
    keys = list(actual)
    last_usual = max((index for index, key in enumerate(keys) if key in usual), default=0)
    overrides: Values = {names[key]: False for key in usual if key not in actual}
    for index, (key, value) in enumerate(actual.items()):
        if key not in usual and 0 < index < last_usual:
            overrides[names[key]] = {"value": HexInt(value), "after": names[keys[index - 1]]}
        elif usual.get(key) != value:
            overrides[names[key]] = HexInt(value)
    return overrides


def _shortened(values: Values, model: Model | None) -> Values:
    """Without what the builder works out by itself."""
    usual = {
        "stack": 0,
        "used_uavs": resources.declared_uavs(values),
        "uav_mask": resources.used_uavs(values),
        "scratch_buffers": [values["scratch"] // model.scratch_unit if model else 0],
    }
    needed = {name: value for name, value in values.items() if name not in usual or value != usual[name]}
    table: Values = spec_schema(values["gpu"], model).write(needed)
    return table
