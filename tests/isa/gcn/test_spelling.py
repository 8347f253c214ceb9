import random

import pytest

from calview.isa.gcn import instruction_set
from calview.isa.gcn.spelling import may_occur
from tests.isa.gcn.samples import ONE_OF_EACH_TABLE, plausible_instructions


@pytest.mark.parametrize("processor", ONE_OF_EACH_TABLE)
def test_no_text_of_any_operand_or_modifier_is_ruled_out(processor):
    isa, generator = instruction_set(processor), random.Random(processor)
    instructions = list(plausible_instructions(isa))
    pieces = {piece for instruction in instructions for piece in instruction.form.pieces}
    one_of_each_kind = {
        (piece.spec.kind, piece.spec.argument, str(piece.spec.options.get("of"))): piece for piece in pieces
    }
    words = [generator.getrandbits(160) & generator.getrandbits(160) for _ in range(150)]
    texts = {
        piece.show(word ^ flip) for piece in one_of_each_kind.values() for word in words for flip in (0, piece.mask)
    }
    texts |= {instruction.text for instruction in instructions}
    assert [text for text in texts if not may_occur(isa.dialect.table, text.lower())] == []


def test_the_name_of_a_kernel_is_ruled_out():
    assert not may_occur("gfx9", "csrmmnt_general")
    assert may_occur("gfx9", "global_lo")
