import pytest

from tests import text_fuzzing
from tests.fuzzing import exercise


@pytest.mark.parametrize("first", range(0, 1000, 100))
def test_damaged_input_never_raises_and_undo_restores_it(first):
    for seed in range(first, first + 100):
        exercise(seed)


@pytest.mark.parametrize("first", range(0, 600, 200))
def test_damaged_text_is_taken_or_refused_with_a_reason(first):
    for seed in range(first, first + 200):
        text_fuzzing.exercise(seed)
