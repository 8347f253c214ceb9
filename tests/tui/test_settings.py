"""A mistake in the settings file is told, and costs only its own line."""

import pytest

from calview.tui.preferences import SettingsError, load_preferences, settings_path
from tests.tui.driving import exploring


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "settings").write_bytes('[keys]\r\nedit = "f2 ctrl+e question_mark"\r\n'.encode(encoding))
    assert load_preferences(tmp_path / "settings").keys == {"edit": "f2 ctrl+e question_mark"}


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ('[Keys]\nundo = "z"', "Keys is not a setting. Did you mean keys?"),
        ('them = "dark"', "Did you mean theme?"),
        ('theme = "calview-lite"', "Did you mean calview-light?"),
        ('undo = "z"', "Put it under [keys]"),
        ('keys.sav = "z"', "Did you mean save"),
        ('keys.save = "ctrl-s"', "which is no key"),
        ('keys.save = ["z"]', "keys in quotes"),
        ('keys.save = "f2"', "so has save"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, lines, words):
    (tmp_path / "settings").write_text(f'keys.edit = "f2"\n{lines}')
    with pytest.raises(SettingsError, match=r"line [12]") as caught:
        load_preferences(tmp_path / "settings", ["calview-light"])
    assert words in str(caught.value) and caught.value.usable.keys["edit"] == "f2"


async def test_the_explorer_tells_the_mistake_and_keeps_the_rest():
    settings_path().parent.mkdir(parents=True)
    settings_path().write_text('colour = "red"\n[keys]\nhelp = "f2"')
    async with exploring("demo:cal") as user:
        assert "colour is not a setting" in user.screen
        await user.type("<f2>")
        assert "Keys" in user.screen
