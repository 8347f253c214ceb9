"""Taking the text of one instruction apart."""

import re
from collections.abc import Container

from calview.core.errors import SourceError

DUAL = "::"
# Commas and spaces end a token, except within brackets, around an operator, and between the bars of |v1|.
_TOKEN = re.compile(
    r"""::|(?:
        [^\s,\[(|:]++
        | :(?!:)
        | \[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]
        | \((?:[^()]++|\([^()]*+\))*+\)
        | (?<![\w)])\|[^|,]*+\|
        | \s++(?=[*/%<>&^]|:(?!:)|[-+|]\s)(?<=[^,]\s)
        | (?<=[-+*/%<>&^~:])(?<!::)\s++
        | \|\s++(?=[\d(~])
        | [\[(|]
    )++""",
    re.VERBOSE,
)
_OPERAND = r"[-\w|.()]++(?:\[\d++:\d++\]\|?+)?+"
PLAIN = re.compile(rf"(\w++)(?: ({_OPERAND}(?:, {_OPERAND})*+)((?: [-\w:\[\],]++)*+))?+", re.ASCII)
"""A mnemonic, operands and modifiers as LLVM prints them: no comment, no expression, no unusual spaces."""
_MNEMONIC = re.compile(r"[\s,]*+([^\s,]*+)[\s,]*+")
_BLOCK_COMMENT = re.compile(r"/\*.*?\*/")
_BANK_COMMENT = re.compile(r" /\*v[\d\[\]:.lh]++\*/")
_NEEDS_CLEANING = re.compile(r"[^ -.0-:<-~]")
_HEXADECIMAL_WORDS = re.compile(r"[\s,0-9a-fA-Fx]+")


def split_statement(text: str) -> list[str]:
    """The mnemonic, then each operand and modifier. A dual instruction goes on with `::` and another mnemonic."""
    head = _MNEMONIC.match(text)
    assert head
    return [head[1], *_TOKEN.findall(text, head.end())]


def column_of(text: str, index: int) -> int:
    """Where a token of `split_statement` starts, from 1. One that is missing would stand after the text."""
    head = _MNEMONIC.match(text)
    assert head
    starts = [head.start(1), *(token.end() - len(token[0].lstrip()) for token in _TOKEN.finditer(text, head.end()))]
    return 1 + (starts[index] if index < len(starts) else len(text.rstrip()))


def without_banks(text: str) -> str:
    """As an instruction reads alone, without the whole numbers of VGPRs that a listing of gfx1250 adds."""
    return _BANK_COMMENT.sub("", text) if "/*" in text else text


def without_comments(text: str, mnemonics: Container[str]) -> str:
    """With spaces for comments and line ends, so that columns stay what they were."""
    if not _NEEDS_CLEANING.search(text):
        return text
    statements: list[str] = []
    for line in text.splitlines(keepends=True):
        code = _BLOCK_COMMENT.sub(lambda comment: " " * len(comment[0]), line).partition("//")[0]
        statement, *comments = code.split(";")
        # People who mean a semicolon to join two instructions do not expect to lose the second.
        for comment in comments:
            if (mnemonic := split_statement(comment)[0].lower()) in mnemonics:
                raise SourceError(
                    f"A semicolon starts a comment, so {mnemonic} would be lost. Give one instruction, and start a "
                    "comment like that with //.",
                    column=sum(map(len, statements)) + len(statement) + 1,
                )
        statements.append(re.sub(r"\s", " ", statement).replace("−", "-").ljust(len(line)))
    given = [statement for statement in statements if statement.strip()]
    if len(given) > 1 and not all(map(_HEXADECIMAL_WORDS.fullmatch, given)):
        raise SourceError(f"Give one instruction: this is {len(given)} lines.", column=1)
    return "".join(statements)
