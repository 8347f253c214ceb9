import random

import pytest

from calview.core.bitfields import BitField, bits
from calview.reports.relations import Column, relations_of

COUNTS = [3, 9, 4, 0, 17, 0, 6, 0, 30, 0, 11, 0]


def explanations(values, other, fields=()):
    subject = Column("KEY", values, 1)
    return [relation.text for relation in relations_of(subject, [subject, Column("OTHER", other, 2, fields)])]


@pytest.mark.parametrize(
    ("other", "text"),
    [
        (COUNTS, "KEY = OTHER"),
        ([12 * count for count in COUNTS], "OTHER = 12 × KEY"),
        ([count << 8 | 0x8000_0000 | n for n, count in enumerate(COUNTS)], "KEY = bits 12:8 of OTHER"),
        ([count or 33 for count in COUNTS], "OTHER = KEY, or 33 where that is 0 or absent"),
        ([count and 50 - count for count in COUNTS], "KEY is non-zero exactly when OTHER is"),
        ([0x98 | bool(count) for count in COUNTS], "bit 0 of OTHER is non-zero exactly when KEY is"),
    ],
)
def test_each_kind_of_relation_is_found(other, text):
    assert explanations(COUNTS, other) == [text]


def test_a_named_field_is_preferred_to_bare_bits():
    words = [count << 8 | 0xFF for count in COUNTS]
    assert explanations([4 * n for n in COUNTS], words, [BitField("SIZE", bits(8, 15))]) == ["KEY = 4 × OTHER/SIZE"]


@pytest.mark.parametrize(
    ("values", "other"),
    [
        ([7] * 20, [7] * 20),
        ([1, 2], [1, 2]),
        ([0] * 19 + [5], [0] * 19 + [5]),
        ([0, 0, 1, 1], [0, 0, 1, 1]),
        ([0, 0, 8, 8], [0, 0, 2, 2]),
        ([1, 2, 3, None, None], [None, 2, 3, 4, 5]),
        (COUNTS, [*COUNTS[:-1], 1]),
    ],
    ids=["constant", "two images", "one odd image", "few flags", "one multiple", "little overlap", "an exception"],
)
def test_thin_evidence_gives_nothing(values, other):
    assert explanations(values, other) == []


def test_unrelated_columns_give_nothing():
    chance = random.Random(1)
    columns = [Column(f"K{n}", [chance.getrandbits(1 + n % 12) for _ in range(24)], n) for n in range(36)]
    assert [relation.text for column in columns for relation in relations_of(column, columns)] == []
