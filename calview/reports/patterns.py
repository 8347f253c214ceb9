"""A user's regular expression, which must never keep calview busy for good."""

from time import perf_counter, process_time

import regex

from calview.core.text import quoted
from calview.reports.batch import HopelessError

# A sound pattern takes a few microseconds for a line. One that backtracks without end takes years.
_SECONDS_TO_SPARE, _SECONDS_FOR_A_LINE = 1.0, 0.0002
_MOST_TAME_REPEATS = 2
_LONGEST = 100_000
# The library writes out each counted repeat, so nested ones multiply.
_MOST_REPEATS = 100_000
_REGISTER_RUN = regex.compile(r"(?<!\\)\[\d+:\d+\]")


class PatternError(HopelessError):
    pass


class Pattern:
    def __init__(self, text: str, *, ignores_case: bool = False, is_fixed: bool = False) -> None:
        self.text, self._is_fixed = text, is_fixed
        self._seconds_left = _SECONDS_TO_SPARE
        # Keeping time costs more than most searches, and without groups a few repeats cannot run away.
        is_tame = is_fixed or ("(" not in text and sum(map(text.count, "*+?{")) <= _MOST_TAME_REPEATS)
        self._timeout = None if is_tame else _SECONDS_TO_SPARE
        if len(text) > _LONGEST:
            raise PatternError(f"The pattern has {len(text):,} characters; the limit is {_LONGEST:,}.")
        if not is_fixed and _repeats_in(text) > _MOST_REPEATS:
            raise PatternError(f"The counts in {quoted(text)} multiply to more than the limit of {_MOST_REPEATS:,}.")
        try:
            self._compiled = regex.compile(regex.escape(text) if is_fixed else text, regex.I if ignores_case else 0)
        except (regex.error, ValueError, OverflowError, RecursionError) as error:
            reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
            raise PatternError(f"{quoted(text)} is no regular expression: {reason}.") from None

    def span_in(self, line: str) -> tuple[int, int] | None:
        """Where it first matches."""
        start = perf_counter()
        match = self._search(line)
        if perf_counter() - start > _SECONDS_FOR_A_LINE:
            self._charge_for(line)
        elif self._seconds_left < _SECONDS_TO_SPARE:
            self._seconds_left += _SECONDS_FOR_A_LINE
        return match.span() if match else None

    def _search(self, line: str) -> "regex.Match[str] | None":
        try:
            return self._compiled.search(line, timeout=self._timeout)
        except (TimeoutError, MemoryError):
            raise self._too_slow() from None

    def _charge_for(self, line: str) -> None:
        """The machine may only have been busy. The processor's own time costs too much to read for every line."""
        start = process_time()
        self._search(line)
        self._seconds_left -= 2 * (process_time() - start)
        if self._seconds_left < 0:
            raise self._too_slow()

    def _too_slow(self) -> PatternError:
        return PatternError(f"{quoted(self.text)} takes too long to match. Avoid a repeat of repeats, such as (.*,)*.")

    @property
    def advice(self) -> str:
        """For when nothing matches."""
        run = None if self._is_fixed else _REGISTER_RUN.search(self.text)
        return f"{run[0]} stands for one character. For the registers, write \\{run[0][:-1]}\\]." if run else ""


def _repeats_in(text: str) -> int:
    """The most times that any part is repeated by the counts after it, and after the groups around it."""
    most = [1]
    last = 1
    for piece in regex.finditer(r"\\.|\{(\d{1,12})|.", text, regex.S):
        if piece[1]:
            last *= max(int(piece[1]), 1)
        elif piece[0] == "(":
            most.append(1)
        elif piece[0] not in "}," and not piece[0].isdigit():
            last = most.pop() if piece[0] == ")" and len(most) > 1 else 1
        most[-1] = max(most[-1], last)
    return max(most)
