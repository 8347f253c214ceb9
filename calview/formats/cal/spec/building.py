"""From a spec to the bytes of an image."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from calview.core.schema import (
    Key,
    KeyPath,
    Kind,
    SchemaError,
    TableOf,
    Values,
    complaints_about,
    read_key,
    require_version,
)
from calview.formats.cal.layout import STAGES, NoteType
from calview.formats.cal.spec import resources
from calview.formats.cal.spec.code import Assembled
from calview.formats.cal.spec.keys import AS_AMD, GPU, HEX_WORD, STAGE, VERSION, WORDS_VERSION, model_for, spec_schema
from calview.formats.cal.spec.model import COUNTS, Model
from calview.formats.cal.spec.overriding import Overridden
from calview.formats.cal.writer import EncodingParts, write_image
from calview.gpu.cal_machines import d_machine_of, doubt_about, il_machine_of
from calview.gpu.granules import divide_up
from calview.gpu.names import Names

PairList = list[tuple[int, int]]
_OVERRIDE = TableOf({"value": Key(HEX_WORD), "after": Key(Kind(), None)}, "value", "of an override")


class Spec:
    """A spec that has been checked, with its defaults filled in. Names of files count from `folder`."""

    def __init__(self, table: Mapping[str, Any], folder: Path = Path(), names: Names | None = None) -> None:
        require_version(table, VERSION)
        self._model = _model_of(table)
        self._gpu = read_key(table, "gpu", GPU)
        self._names = names or Names()
        self._values = spec_schema(self._gpu, self._model, folder, table).read(table, ())
        self.worked_out: dict[str, int] = {}
        """The counts that the spec leaves to its code."""
        if self._model:
            self._work_out_counts(self._model)

    def _work_out_counts(self, model: Model) -> None:
        spec = self._values
        # In version 1, a stack that was left out had no entries.
        is_as_first_released = spec["version"] == WORDS_VERSION and not isinstance(spec["code"], Assembled)
        if spec.get("stack", 0) is None and (is_as_first_released or not spec["code"]):
            spec["stack"] = 0
        missing = [name for name in COUNTS if spec.get(name, 0) is None]
        if missing and not spec["code"]:
            raise SchemaError((missing[0],), "is missing.")
        needs = self.needs() if missing else {}
        for name in missing:
            if needs[name] is None:
                why = "code that indexes its registers, or has words that are no instructions"
                raise SchemaError((name,), f"is missing, and cannot be worked out for {why}.")
            self.worked_out[name] = spec[name] = model.keys(self._gpu)[name].kind.read(needs[name], (name,))

    def needs(self) -> Mapping[str, int | None]:
        """The counts that follow from the code, whatever the spec says."""
        return self._model.needs(self._gpu, self._values) if self._model and self.code else {}

    def doubts(self) -> list[str]:
        """What the image has that no source gives."""
        spec, gpu = self._values, self._gpu
        numbers = [d_machine_of(gpu)] if gpu and spec["machine"] is None else []
        numbers += [il_machine_of(gpu)] if gpu and spec["il"] and spec["il"]["machine"] is None else []
        doubts = [doubt_about(number) for number in numbers if number is not None]
        return list(filter(None, [*doubts, self._model.doubt if self._model else ""]))

    @property
    def has_source(self) -> bool:
        return isinstance(self._values["code"], Assembled)

    @property
    def code(self) -> bytes:
        return bytes(self._values["code"])

    def pairs(self) -> PairList:
        """The programinfo note."""
        spec = self._values
        pairs = Overridden(self._model.pairs(self._gpu, spec).values.items() if self._model else spec["pairs"])
        overridden = set()
        for name, given in spec["override"].items():
            path = ("override", f"0x{name:X}" if isinstance(name, int) else name)
            if (key := self._key(name, path)) in overridden:
                raise SchemaError(path, f"sets key 0x{key:X} a second time.")
            overridden.add(key)
            self._override(pairs, key, given, path)
        return pairs.pairs()

    def _key(self, name: str | int, path: KeyPath) -> int:
        if not isinstance(name, str):
            return HEX_WORD.read(name, path)
        with complaints_about(path):
            return self._names.parse_key(self._gpu, name)

    def _override(self, pairs: Overridden, key: int, given: Any, path: KeyPath) -> None:
        if given is False:
            pairs.remove(key)
            return
        value, after = _OVERRIDE.read(given, path).values()
        if after is None:
            pairs.set(key, value)
            return
        pairs.remove(key)
        if (anchor := self._key(after, (*path, "after"))) not in pairs:
            raise SchemaError((*path, "after"), f"names key 0x{anchor:X}, which the note does not have.")
        pairs.add(key, value, anchor)

    def image(self) -> bytes:
        spec = self._values
        scratch = divide_up(spec["scratch"], self._model.scratch_unit) if self._model else 0
        used = resources.used_uavs(spec) if spec["uav_mask"] is None else spec["uav_mask"]
        machine = self._machine(spec, (), d_machine_of(self._gpu) if self._gpu else None)
        encodings = [_encoding(spec, machine, self.pairs(), scratch, used)]
        if il := spec["il"]:
            inherited = {name: spec[name] for name in (*resources.SHARED_KEYS, "stage") if il.get(name) is None}
            machine = self._machine(il, ("il",), il_machine_of(self._gpu) if self._gpu else None)
            encodings.insert(0, _encoding(il | inherited, machine))
        return write_image(encodings, as_amd=spec["elf_layout"] == AS_AMD)

    def _machine(self, table: Values, path: tuple[str, ...], known: int | None) -> int:
        if table["machine"] is not None:
            return int(table["machine"])
        if known is not None:
            return known
        what = f"{self._gpu.label if self._gpu else 'an unnamed GPU'}{' IL' if path else ''}"
        advice = "" if path else ", or name a chip such as RV770, Cypress or Tahiti"
        raise SchemaError(
            (*path, "machine"), f"is missing, and no source gives the d_machine of {what}. Add it{advice}."
        )


def _model_of(table: Mapping[str, Any]) -> Model | None:
    if "pairs" in table:
        return None
    gpu, stage = read_key(table, "gpu", GPU), read_key(table, "stage", STAGE)
    if gpu is None:
        raise SchemaError(("gpu",), "is missing.")
    if model := model_for(gpu, stage):
        return model
    raise SchemaError(
        ("stage",),
        f"is {STAGES.get(stage, stage)}, but calview has no pairs for that stage on {gpu.label}. It knows"
        " R600 to Cayman pixel shaders, and R700 to gfx8 compute. For others, give pairs = [[KEY, VALUE], …].",
    )


def _encoding(
    spec: Values, machine: int, pairs: Sequence[tuple[int, int]] = (), scratch: int = 0, used_uavs: Sequence[int] = ()
) -> EncodingParts:
    notes = resources.resource_notes(spec) | {
        NoteType.PROGINFO: [word for pair in pairs for word in pair],
        NoteType.SCRATCH_BUFFERS: [scratch] if spec["scratch_buffers"] is None else spec["scratch_buffers"],
        NoteType.UAV_OP_MASK: resources.mask_words(used_uavs),
    }
    constants, symbols = resources.constants_data(spec), list(resources.note_symbols(spec))
    return EncodingParts(machine, spec["stage"], notes, spec["code"], constants, symbols)
