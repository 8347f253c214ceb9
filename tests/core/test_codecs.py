import pytest
from hypothesis import given
from hypothesis import strategies as st

from calview.core.bitfields import BitField, bits, runs_of
from calview.core.codecs import FLOAT, HEX, SIGNED, UNSIGNED, Enum
from calview.core.errors import EditError

ORDER = Enum({0: "LATE_Z", 1: "EARLY_Z"})


@given(st.sampled_from([UNSIGNED, SIGNED, HEX, FLOAT, ORDER]), st.sampled_from([16, 32, 64]), st.integers(0, 2**64 - 1))
def test_what_is_shown_parses_back(codec, width, code):
    code &= (1 << width) - 1
    assert codec.parse(codec.show(code, width), width) == code


@pytest.mark.parametrize(
    ("text", "code"), [("010", 10), (" 0X1f ", 31), ("0b101", 5), ("1_0", 10), ("+7", 7), ("TRUE", 1), ("early_z", 1)]
)
def test_numbers_as_people_type_them(text, code):
    assert ORDER.parse(text, 8) == code


@pytest.mark.parametrize(
    ("codec", "text", "complaint"),
    [
        (UNSIGNED, "256", "0 to 255"),
        (UNSIGNED, "-1", "0 to 255"),
        (UNSIGNED, "1.5", "not a whole number"),
        (UNSIGNED, "ff", "write 0xff"),
        (UNSIGNED, "", "needed"),
        (UNSIGNED, "9" * 5000, "0 to 255"),
        (SIGNED, "128", "-128 to 127"),
        (ORDER, "LATE", "Did you mean LATE_Z"),
    ],
)
def test_what_does_not_fit_is_refused_with_the_range(codec, text, complaint):
    with pytest.raises(EditError, match=complaint):
        codec.parse(text, 8)


@pytest.mark.parametrize(("text", "complaint"), [("1e39", "too large"), ("1e999", "too large"), ("1e-60", "too small")])
def test_a_float_is_never_cut_down_to_zero_or_infinity(text, complaint):
    with pytest.raises(EditError, match=complaint):
        FLOAT.parse(text, 32)


@given(st.integers(0, 2**32 - 1), st.integers(0, 15))
def test_a_split_field_keeps_the_other_bits(word, code):
    field = BitField("COUNT", bits(10, 12) + bits(19))
    written = field.insert(word, code)
    assert field.extract(written) == code and (written ^ word) & ~field.mask == 0
    assert sum(run.mask for run in runs_of(word)) == word
