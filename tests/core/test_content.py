import pytest
from hypothesis import given
from hypothesis import strategies as st

from calview.core.content import Content, Splice
from calview.core.differences import Differences
from calview.core.errors import EditError

EDITS = st.lists(st.tuples(st.integers(0, 80), st.integers(0, 6), st.binary(max_size=6)), max_size=12)
BASE = bytes(range(64))


def whole(content):
    return content.read(0, content.size)


def edited(content, model, edits):
    for offset, size, data in edits:
        offset = min(offset, len(model))
        size = min(size, len(model) - offset)
        content, model = content.spliced([Splice(offset, size, data)]), model[:offset] + data + model[offset + size :]
    return content, model


@given(EDITS, st.integers(0, 90), st.integers(0, 40))
def test_any_range_reads_as_it_does_in_plain_bytes(edits, offset, size):
    content, model = edited(Content(BASE), BASE, edits)
    assert content.read(offset, size) == model[offset : offset + size]
    assert b"".join(content.chunks(chunk=7)) == model


@given(EDITS, EDITS, st.booleans())
def test_differences_turn_one_state_into_another(first, second, share_history):
    old, old_model = edited(Content(BASE), BASE, first)
    new, new_model = edited(old, old_model, second) if share_history else edited(Content(BASE), BASE, second)
    differences = Differences(old, new)
    assert whole(old.spliced(differences.as_splices())) == new_model
    assert differences or old_model == new_model


def test_bytes_that_only_moved_are_not_marked():
    new = (old := Content(BASE)).spliced([Splice(8, 0, b"ab"), Splice(20, 1, b"\x15")])
    differences = Differences(old, new)
    assert [offset for offset in range(new.size) if differences.touch(offset, 1)] == [8, 9, 22]
    assert differences.flipped_bits(22) == 1


def test_masked_splices_share_a_byte():
    content = Content(b"\xff\xff").spliced([Splice(0, 1, b"\x01", b"\x03"), Splice(0, 1, b"\x00", b"\xc0")])
    assert whole(content) == b"\x3d\xff"


def test_splices_that_collide_are_refused():
    with pytest.raises(EditError, match="collide"):
        Content(BASE).spliced([Splice(0, 4, b""), Splice(2, 4, b"")])
