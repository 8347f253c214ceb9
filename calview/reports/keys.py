"""What each key holds across many images, family by family."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from calview.core.codecs import HEX, Codec
from calview.core.errors import CalviewError
from calview.gpu.names import Names
from calview.gpu.processors import family_gpus
from calview.gpu.registers import FIRST_LOADER_KEY, Register
from calview.reports.keys_samples import Sample
from calview.reports.relations import Column, Relation, relations_of, varies


class KeyUse(NamedTuple):
    key: int
    register: Register | None
    family: "Family"
    occurrences: list[tuple[Sample, int]]

    @property
    def name(self) -> str | None:
        return self.register.name if self.register else None

    @property
    def codec(self) -> Codec:
        return self.register.codec if self.register else HEX

    @property
    def value_counts(self) -> list[tuple[int, int]]:
        """The commonest first."""
        counts = Counter(value for _, value in self.occurrences)
        return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


class Family:
    """The samples whose keys mean the same."""

    def __init__(self, samples: Sequence[Sample], names: Names, kin: "Family | None" = None) -> None:
        self._samples, self._names, self._kin = samples, names, kin
        self.gpu, self._key_unit = samples[0].gpu, samples[0].key_unit

    @property
    def label(self) -> str:
        return (self.gpu.family_label if self.gpu else "unknown") + (" config" if self._key_unit != 1 else "")

    def register(self, key: int) -> Register | None:
        return self._names.lookup(self.gpu, key) if self._key_unit == 1 else self._names.lookup_config(self.gpu, key)

    def uses(self) -> list[KeyUse]:
        occurrences: dict[int, list[tuple[Sample, int]]] = {}
        for sample in self._samples:
            for key, value in sample.pairs:
                occurrences.setdefault(key, []).append((sample, value))
        return [KeyUse(key, self.register(key), self, occurrences[key]) for key in sorted(occurrences)]

    def uses_of(self, text: str) -> list[KeyUse]:
        """By a name, the key as it is stored, or the register's dword address."""
        key = self._names.parse_key(self.gpu, text)
        return [use for use in self.uses() if key in (use.key, use.register.key if use.register else None)]

    @cached_property
    def _images(self) -> list[Sample]:
        """Each once. Of its copies, one in a container says the most."""
        ordered = sorted(self._samples, key=lambda sample: sample.metadata is not None)
        return list({sample.identity: sample for sample in ordered}.values())

    @cached_property
    def _columns(self) -> list[Column]:
        """Only those that vary, since a constant explains nothing."""
        pairs = [dict(sample.pairs) for sample in self._images]
        facts = [sample.facts for sample in self._images]
        metadata = [sample.metadata for sample in self._images]
        columns = [self._key_column(key, [row.get(key) for row in pairs]) for key in sorted(_keys_in(pairs))]
        columns += (Column(label, [row.get(label) for row in facts]) for label in _keys_in(facts))
        for label in _keys_in(row or {} for row in metadata):
            columns.append(Column(label, [None if row is None else row.get(label, 0) for row in metadata]))
        return [column for column in columns if varies(column.values)]

    def _key_column(self, key: int, values: list[int | None]) -> Column:
        register = self.register(key)
        return Column(register.name if register else f"0x{key:04X}", values, key, register.fields if register else ())

    def relations(self, key: int) -> list[Relation] | None:
        """None if the key varies too little for any to be trusted.

        A loader key means the same in every GCN family, so where one family shows nothing, all are taken together.
        """
        subject = next((column for column in self._columns if column.key == key), None)
        found = None if subject is None else relations_of(subject, self._columns)
        if found == [] and self._kin and key >= FIRST_LOADER_KEY:
            return [relation._replace(among="all GCN families") for relation in self._kin.relations(key) or ()]
        return found


def _keys_in(rows: Iterable[dict[Any, int]]) -> list[Any]:
    return list(dict.fromkeys(key for row in rows for key in row))


def key_uses(samples: Sequence[Sample], names: Names, wanted: str | None = None) -> Iterator[KeyUse]:
    """Oldest family first, and by key within it. A `wanted` name need exist in only one family."""
    order = {gpu.family: place for place, gpu in enumerate(family_gpus())}
    groups: dict[tuple[int, int], list[Sample]] = {}
    for sample in samples:
        groups.setdefault((order[sample.gpu.family] if sample.gpu else len(order), sample.key_unit), []).append(sample)
    gcn = [sample for sample in samples if _is_gcn_programinfo(sample)]
    all_gcn = Family(gcn, names) if gcn else None
    complaints = []
    for place in sorted(groups):
        family = Family(groups[place], names, all_gcn if _is_gcn_programinfo(groups[place][0]) else None)
        try:
            yield from family.uses() if wanted is None else family.uses_of(wanted)
        except CalviewError as error:
            complaints.append(error)
    if complaints and len(complaints) == len(groups):
        raise complaints[0]


def _is_gcn_programinfo(sample: Sample) -> bool:
    return sample.gpu is not None and not sample.gpu.is_terascale and sample.key_unit == 1


def key_row(use: KeyUse, *, with_kernels: bool, with_relations: bool) -> dict[str, Any]:
    gpu, counts = use.family.gpu, use.value_counts
    row: dict[str, Any] = {
        "key": use.key,
        "name": use.name,
        "confidence": use.register.origin.confidence if use.register else None,
        "family": gpu.family if gpu else None,
        "count": len(use.occurrences),
        "values": [value for value, _ in counts],
        "value_counts": [count for _, count in counts],
    }
    if with_kernels:
        row["kernels"] = [_kernel_row(sample, value) for sample, value in use.occurrences]
    if with_relations:
        row["relations"] = [_relation_row(relation) for relation in use.family.relations(use.key) or ()]
    return row


def _kernel_row(sample: Sample, value: int) -> dict[str, Any]:
    gpu = sample.gpu.name if sample.gpu else None
    return {"file": sample.file, "path": sample.path, "kernel": sample.kernel, "gpu": gpu, "value": value}


def _relation_row(relation: Relation) -> dict[str, Any]:
    return {
        "kind": relation.kind,
        "left": relation.left.label,
        "left_key": relation.left.key,
        "right": relation.right.label,
        "right_key": relation.right.key,
        "factor": None if relation.kind == "non-zero" else relation.factor,
        "otherwise": relation.otherwise,
        "images": relation.images,
        "among": relation.among or None,
        "text": relation.text,
    }
