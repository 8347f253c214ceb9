import pytest

from tests.fuzzing import exercise


@pytest.mark.parametrize("first", range(0, 1000, 100))
def test_damaged_input_never_raises_and_undo_restores_it(first):
    for seed in range(first, first + 100):
        exercise(seed)
