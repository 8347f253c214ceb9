import pytest

from calview.tui.widgets.typed_line import TypedLine


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ("x", "x"),
        ("backspace", ""),
        ("end x", "v_add v1, 42x"),
        ("left backspace 5", "v_add v1, 52"),
        ("home delete backspace", "_add v1, 42"),
        ("right ctrl+w ctrl+w", "v_add "),
        ("home ctrl+right ctrl+k", "v_add"),
        ("ctrl+left ctrl+u", "42"),
    ],
)
def test_the_old_text_is_selected_and_then_readline_keys_apply(keys, text):
    line = TypedLine("v_add v1, 42")
    for key in keys.split():
        if not line.press(key):
            line.insert(key)
    assert line.text == text
