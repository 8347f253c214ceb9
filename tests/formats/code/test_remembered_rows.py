"""The fast pass gives what decoding each instruction gives, whatever it has seen before."""

import random

import pytest

from calview.isa.gcn import decoder, instruction_set


@pytest.mark.parametrize("processor", ["gfx600", "gfx950", "gfx1030", "gfx1100", "gfx1250"])
@pytest.mark.parametrize("limit", [0, 1 << 30])
def test_remembered_rows_are_those_of_a_plain_walk(processor, limit, monkeypatch):
    monkeypatch.setattr(decoder, "_MOST_BYTES_REMEMBERED", limit)
    isa, generator = instruction_set(processor), random.Random(processor)
    # Few dwords in many orders, so that one start meets many continuations, and the end of the code.
    dwords = [generator.randbytes(4) for _ in range(60)] + [bytes.fromhex("ff02007e"), bytes.fromhex("0000acd3")]
    for _ in range(300):
        code = b"".join(generator.choices(dwords, k=generator.randrange(12))) + generator.randbytes(
            generator.randrange(4)
        )
        expected = [isa.decode(code, start, isa.banks_in(code).get(start, 0)) for start, _, _ in isa.walk(code)]
        assert isa.rows(code, tuple).rows == expected
