"""How each role of text looks in a theme. Wherever a colour means something, so does a sign beside it."""

from rich.style import Style
from textual.color import Color
from textual.theme import Theme

# The mnemonics of each unit: a hue on a dark and on a light background, and one of the terminal's own colours.
_UNITS = {
    "valu": ("#7CC4FF", "#0B57B5", "cyan"),
    "matrix": ("#F38BD0", "#B0207F", "magenta"),
    "salu": ("#C5CCD8", "#4A5465", "default"),
    "memory": ("#FFC777", "#A34E00", "yellow"),
    "lds": ("#5EE0C6", "#00796B", "green"),
}
FOREGROUND_ONLY = frozenset(("", "dim", "rule", "value", "accent", "good", "changed", "error", "bold", *_UNITS))
"""The roles that a space does not show."""


class Styles:
    def __init__(self, theme: Theme, colors: dict[str, str]) -> None:
        self._styles = _terminal_styles() if _keeps_terminal_colours(theme) else _theme_styles(colors, theme.dark)
        self._combined: dict[str, Style] = {}

    def style(self, roles: str) -> Style:
        """Later roles are laid over earlier ones."""
        if roles not in self._combined:
            self._combined[roles] = Style.combine(self._styles[role] for role in ("plain", *roles.split()))
        return self._combined[roles]


def _keeps_terminal_colours(theme: Theme) -> bool:
    """`Theme.ansi` came with Textual 8.2.5."""
    return str(theme.background).startswith("ansi_")


def _theme_styles(colors: dict[str, str], dark: bool) -> dict[str, Style]:
    background = Color.parse(colors["background"])

    def solid(name: str) -> Color:
        return background + Color.parse(colors[name])

    foreground, primary = solid("foreground"), solid("primary")

    def text(name: str) -> Style:
        return Style(color=solid(name).blend(foreground, 0.3 if dark else 0.45).rich_color)

    def tint(color: Color, strength: float) -> Style:
        return Style(bgcolor=background.blend(color, strength).rich_color)

    def faded(strength: float) -> Style:
        return Style(color=background.blend(foreground, strength).rich_color)

    bold = Style(bold=True)
    return _SHARED | {
        "plain": Style(color=foreground.rich_color, bgcolor=background.rich_color),
        "dim": faded(0.62 if dark else 0.68),
        "rule": faded(0.3),
        "value": text("primary"),
        "accent": text("accent") + bold,
        "good": text("success"),
        "changed": text("warning") + bold,
        "error": text("error") + bold,
        "bar": tint(foreground, 0.1),
        "near": tint(primary, 0.16),
        "lit": tint(primary, 0.4 if dark else 0.3) + faded(1) + bold,
        "cursor": tint(primary, 0.34 if dark else 0.22),
        "resting": tint(foreground, 0.13),
        "removed": tint(solid("error"), 0.16),
        "added": tint(solid("success"), 0.14),
        "removed-word": tint(solid("error"), 0.45 if dark else 0.36) + bold,
        "added-word": tint(solid("success"), 0.36) + bold,
        **{unit: Style(color=hues[not dark]) for unit, hues in _UNITS.items()},
    }


def _terminal_styles() -> dict[str, Style]:
    """For themes that keep the terminal's own sixteen colours."""
    words = {
        "plain": "default on default",
        "dim": "dim",
        "rule": "dim",
        "value": "cyan",
        "accent": "bold magenta",
        "good": "green",
        "changed": "bold yellow",
        "error": "bold red",
        "bar": "none",
        "near": "none",
        "lit": "bold reverse",
        "cursor": "default not dim reverse",
        "resting": "bold",
        "removed": "red",
        "added": "green",
        "removed-word": "bold underline red",
        "added-word": "bold underline green",
        **{unit: hues[2] for unit, hues in _UNITS.items()},
    }
    return _SHARED | {role: Style.parse(description) for role, description in words.items()}


_SHARED = {"bold": Style(bold=True), "underline": Style(underline=True), "reverse": Style(reverse=True)}
