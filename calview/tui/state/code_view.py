"""What the code screen is looking at: one listing, the register under the cursor, and what to show beside them."""

from calview.formats.model.listing import Code
from calview.isa.model import Registers
from calview.reports.reading import reading_of
from calview.reports.reading.arrows import Arrows
from calview.reports.reading.base import Mention, Reading
from calview.tui.state.folding import Place

FILE_NAMES = {"v": "VGPRs", "s": "SGPRs", "a": "AGPRs"}


class CodeView:
    def __init__(self, code: Code, place: Place) -> None:
        self.live_file = "v"
        self.shows_source = True
        self.operand = 0
        """Which of the row's registers the cursor is on."""
        self.index = 0
        """Of the row that the cursor is on, or in."""
        self.read(code, place)

    def read(self, code: Code, place: Place) -> None:
        self.reading: Reading = reading_of(code)
        self.place = place
        """Of the listing, in the tree."""
        self.peaks: dict[str, tuple[int, int]] = {}
        self._arrows: dict[int, Arrows] = {}

    def arrows(self, lanes: int) -> Arrows:
        if lanes not in self._arrows:
            self._arrows[lanes] = Arrows(self.reading.sources, lanes)
        return self._arrows[lanes]

    def peak(self, file: str) -> tuple[int, int]:
        if file not in self.peaks:
            self.peaks[file] = self.reading.peak(file)
        return self.peaks[file]

    @property
    def mention(self) -> Mention | None:
        mentions = self.reading.mentions(self.index)
        return mentions[min(self.operand, len(mentions) - 1)] if mentions else None

    @property
    def registers(self) -> Registers | None:
        return mention.registers if (mention := self.mention) else None
