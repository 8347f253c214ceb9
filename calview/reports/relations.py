"""Looking for what explains a column of numbers: another column that it follows, wholly or in some of its bits.

Every rule here asks for enough variety that chance is an unlikely explanation.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import comb, gcd
from typing import Literal, NamedTuple

from calview.core.bitfields import BitField, BitRange

Kind = Literal["equal", "multiple", "non-zero"]

_FEWEST_IMAGES = 3
_ODDS_AGAINST_CHANCE = 10
_LARGEST_COMMON_VALUE = 16
_VALUES_OF_A_PACKED_WORD = 8
_RANKS: dict[Kind, int] = {"equal": 0, "multiple": 1, "non-zero": 2}


class Column(NamedTuple):
    """One number for each image, or None where an image lacks it."""

    label: str
    values: Sequence[int | None]
    key: int | None = None
    """A key's value may pack several things, so its bits are searched too."""
    fields: Sequence[BitField] = ()


class Relation(NamedTuple):
    kind: Kind
    left: Column
    right: Column
    images: int
    factor: int = 1
    """Left is this many times right."""
    otherwise: int | None = None
    """What left is where right is 0, if that is not 0."""
    among: str = ""
    """Which images were compared, if not those of one family."""

    @property
    def text(self) -> str:
        if self.kind == "non-zero":
            return f"{self.left.label} is non-zero exactly when {self.right.label} is"
        times = f"{self.factor} × " if self.factor != 1 else ""
        exception = "" if self.otherwise is None else f", or {self.otherwise} where that is 0 or absent"
        return f"{self.left.label} = {times}{self.right.label}{exception}"


def varies(values: Sequence[int | None]) -> bool:
    """At least two images differ from the commonest value, so that no one odd image decides."""
    counts = Counter(value for value in values if value is not None)
    return counts.total() - max(counts.values(), default=0) >= 2 and counts.total() >= _FEWEST_IMAGES


def relations_of(subject: Column, others: Sequence[Column]) -> list[Relation]:
    """The strongest first."""
    found = (relation for other in others if other is not subject for relation in _between(subject, other))
    trusted = (relation for relation in found if _beats_chance(relation, len(others) - 1))
    return sorted(trusted, key=lambda relation: (_RANKS[relation.kind], -relation.images))


def _beats_chance(relation: Relation, tries: int) -> bool:
    """A relation that only splits the images in two could hold by luck for one of the columns tried."""
    values = _numbers(relation.left)
    if relation.kind != "non-zero" and (len(set(values)) > 2 or max(values) > _LARGEST_COMMON_VALUE):
        return True
    return comb(len(values), values.count(min(values))) >= _ODDS_AGAINST_CHANCE * tries


def _between(first: Column, second: Column) -> list[Relation]:
    """Only the simplest explanation that holds: whole values, then named fields, then bits, then zeros."""
    shared = [pair for pair in zip(first.values, second.values, strict=True) if None not in pair]
    first, second = (
        column._replace(values=[pair[side] for pair in shared]) for side, column in enumerate((first, second))
    )
    if not (varies(first.values) and varies(second.values)):
        return []
    if whole := _proportion(first, second):
        return [whole]
    parts = [(left, right) for left in _with_fields(first) for right in _with_fields(second)][1:]
    for attempt in (
        (_proportion(*pair) for pair in parts),
        (_packed(first, second), _packed(second, first)),
        (_unless_zero(first, second), _unless_zero(second, first)),
        (_zeros_agree(first, second),),
        (_zeros_agree(*pair) for pair in parts),
        (*_flags(first, second), *_flags(second, first)),
    ):
        if found := [relation for relation in attempt if relation]:
            return found
    return []


def _numbers(column: Column) -> list[int]:
    return [value or 0 for value in column.values]


def _part(column: Column, field: BitField) -> Column:
    return Column(field.name, [field.extract(value) for value in _numbers(column)], column.key)


def _with_fields(column: Column) -> list[Column]:
    fields = (_part(column, field._replace(name=f"{column.label}/{field.name}")) for field in column.fields)
    return [column, *(field for field in fields if varies(field.values))]


def _bits(column: Column, run: BitRange) -> Column:
    """Named after the field that holds these bits, if the rest of that field is always 0."""
    name = f"bit{'s' if run.width > 1 else ''} {run} of {column.label}"
    part = _part(column, BitField(name, (run,)))
    return next((field for field in _with_fields(column)[1:] if field.values == part.values), part)


def _proportion(left: Column, right: Column) -> Relation | None:
    distinct = set(zip(_numbers(left), _numbers(right), strict=True))
    count = len(left.values)
    if all(one == other for one, other in distinct):
        return Relation("equal", left, right, count)
    # One non-zero value only fixes the factor. It takes more to test it.
    large, small = max(distinct)
    if len(distinct) < 3 or not (large and small) or any(one * small != other * large for one, other in distinct):
        return None
    if large < small:
        left, right, large, small = right, left, small, large
    return None if large % small else Relation("multiple", left, right, count, large // small)


def _runs_holding(words: Sequence[int], values: Sequence[int]) -> Iterator[tuple[BitRange, int]]:
    """Each run of bits that gives `values` when multiplied by a factor. It is as wide as the values seen."""
    unit = gcd(*values)
    distinct = set(zip(words, values, strict=True))
    for factor in dict.fromkeys((1, unit)):
        width = (max(values) // factor).bit_length()
        runs = (BitRange(low, width) for low in range(33 - width))
        found = [
            run for run in runs if all((word & run.mask) >> run.low == value // factor for word, value in distinct)
        ]
        if found:
            yield from ((run, factor) for run in found)
            return


def _packed(word: Column, other: Column) -> Relation | None:
    values = _numbers(other)
    if word.key is None:
        return None
    for run, factor in _runs_holding(_numbers(word), values):
        # Two values would fit any bit that happens to change with them, unless the run starts the word.
        if len(set(values)) > 2 or (run.low == 0 and factor == 1 and run.width > 1):
            return Relation("equal" if factor == 1 else "multiple", other, _bits(word, run), len(values), factor)
    return None


def _unless_zero(word: Column, other: Column) -> Relation | None:
    """A word, or some of its bits, that equals the other where that is set, and has one default where it is not."""
    pairs = list(zip(_numbers(word), _numbers(other), strict=True))
    words, values = [one for one, value in pairs if value], [value for _, value in pairs if value]
    if len(values) < _FEWEST_IMAGES or len(set(values)) < 2:
        return None
    parts = [word] if words == values else []
    if word.key is not None and len(set(values)) > 2:
        parts += (_bits(word, run) for run, factor in _runs_holding(words, values) if factor == 1)
    for part in parts:
        defaults = {one for one, (_, value) in zip(_numbers(part), pairs, strict=True) if not value}
        if len(defaults) == 1 and len(pairs) - len(values) >= 2:
            return Relation("equal", part, other, len(pairs), otherwise=defaults.pop())
    return None


def _zeros_agree(left: Column, right: Column) -> Relation | None:
    pattern = [bool(value) for value in left.values]
    if pattern != [bool(value) for value in right.values] or not varies(pattern):
        return None
    return Relation("non-zero", left, right, len(pattern))


def _flags(word: Column, other: Column) -> Iterator[Relation | None]:
    """Single bits that are set exactly when the other column is non-zero."""
    distinct = set(_numbers(word))
    # In a word of a few values, such as an enum, some bit would follow almost anything.
    is_packed = len(distinct) >= _VALUES_OF_A_PACKED_WORD or _differ_in_one_bit(distinct)
    candidates = 0xFFFFFFFF if word.key is not None and is_packed else 0
    for one, value in zip(_numbers(word), other.values, strict=True):
        candidates &= one if value else ~one
    for bit in range(32):
        if candidates >> bit & 1:
            yield _zeros_agree(_bits(word, BitRange(bit, 1)), other)


def _differ_in_one_bit(values: set[int]) -> bool:
    return len(values) == 2 and (min(values) ^ max(values)).bit_count() == 1
