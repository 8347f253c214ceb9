"""Decode one key, or a listing of pairs on standard input. Keys and values are hexadecimal.

Also looks up a type of note, a field, a named value, a word of AMD IL, or an instruction's mnemonic."""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from calview.cli import options
from calview.cli.output import paint, print_rows, remark
from calview.cli.streams import read_piped_text
from calview.core.bitfields import BitField, field_codes, runs_of
from calview.core.errors import CalviewError
from calview.core.text import did_you_mean, shorten
from calview.gpu.names import Names
from calview.gpu.processors import Gpu
from calview.gpu.registers import FIRST_PAL_KEY
from calview.reports.pasted import parse_hexadecimal, read_listing

if TYPE_CHECKING:
    from calview.isa.vocabulary import Term

EXAMPLES = """
calview explain --gpu rv770 A214 72000003
calview explain --gpu tahiti COMPUTE_PGM_RSRC2
calview explain 0x80001041
calview explain PROGINFO
calview explain IMM_UAV
calview explain dcl_input
calview explain --gpu gfx1030 v_fma_f32
printf 'A214 72000003\\nA215 2\\n' | calview explain --gpu rv770
"""
_HAS_DIGITS_OF_A_KEY = re.compile(r"(?=.*[0-9])(0x)?[0-9a-f]+", re.IGNORECASE)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("key", metavar="KEY", nargs="?", help="a key in hexadecimal, or any name that calview shows")
    parser.add_argument("value", metavar="VALUE", nargs="?", help="its value in hexadecimal")
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    gpu, names = options.chosen_gpu(arguments), options.chosen_names(arguments)
    is_listing = arguments.key in (None, "-")
    # `add` and `face` are hexadecimal too, but nobody means them so.
    is_word = not is_listing and arguments.value is None and not _HAS_DIGITS_OF_A_KEY.fullmatch(arguments.key.strip())
    if is_word and not names.find(gpu, arguments.key):
        from calview.reports.reference import look_up

        if terms := look_up(arguments.key.strip(), gpu, names):
            _print_terms(terms, as_json=arguments.json)
            return 0
    pairs = _read_listing(gpu, names) if is_listing else [_one_pair(arguments.key, arguments.value, gpu, names)]
    if gpu is None and any(key < FIRST_PAL_KEY and not names.lookup(None, key) for key, _ in pairs):
        raise CalviewError("A register's name depends on the GPU. Give one, as in --gpu rv770 or --gpu evergreen.")
    if arguments.json:
        print_rows(_row(key, value, gpu, names) for key, value in pairs)
    else:
        for key, value in pairs:
            _print_pair(key, value, gpu, names, briefly=is_listing)
    return 0


def _read_listing(gpu: Gpu | None, names: Names) -> list[tuple[int, int | None]]:
    if sys.stdin is None:
        raise CalviewError("Give a key, or a listing on standard input.")
    if sys.stdin.isatty():
        remark("Paste the listing, then press Ctrl-D.")

    listing = read_listing(read_piped_text(), gpu, names)
    remark(listing.notice)
    return list(listing.pairs)


def _one_pair(key_text: str, value_text: str | None, gpu: Gpu | None, names: Names) -> tuple[int, int | None]:
    if value_text is None and len(both := key_text.replace("=", " ").split()) == 2:
        key_text, value_text = both
    register = names.find(gpu, key_text)
    key = register.key if register else parse_hexadecimal(key_text)
    if key is None:
        from calview.reports.reference import known_words

        whose = f"a name that {gpu.family_label} has" if gpu else "a name that calview knows (a register's needs --gpu)"
        hint = did_you_mean(key_text, [*names.all_names(gpu), *known_words(gpu, names)])
        raise CalviewError(f"'{shorten(key_text, 60)}' is neither hexadecimal nor {whose}.{hint}")
    value = None if value_text is None else parse_hexadecimal(value_text)
    if value_text is not None and value is None:
        raise CalviewError(f"The value '{shorten(value_text, 40)}' is not hexadecimal.")
    if max(key, value or 0) >> 32:
        raise CalviewError("Keys and values have 32 bits: the range is 0 to FFFFFFFF.")
    return key, value


def _row(key: int, value: int | None, gpu: Gpu | None, names: Names) -> dict[str, Any]:
    register = names.lookup(gpu, key)
    fields: dict[str, Any] = field_codes(register.fields if register else (), value or 0)
    return {
        "key": key,
        "name": register.name if register else None,
        "value": value,
        "fields": dict.fromkeys(fields) if value is None else fields,
        "byte_address": register.byte_address if register else None,
        "about": register.about if register else None,
        "source": register.origin.source if register else None,
        "confidence": register.origin.confidence if register else None,
    }


def _print_pair(key: int, value: int | None, gpu: Gpu | None, names: Names, *, briefly: bool) -> None:
    register = names.lookup(gpu, key)
    shown = "" if value is None else f" = {paint(f'0x{value:08X}', 'cyan')}"
    meaning = register.codec.meaning(value) if register and value is not None else ""
    doubt = f"  [{register.origin.confidence}]" if register and register.origin.confidence != "vendor" else ""
    title = paint(register.name if register else "(no name)", "bold")
    print(f"{key:04X}  {title}{shown}  {paint(meaning + doubt, 'dim')}".rstrip())
    if register is None:
        lines = [f"{other.name} on {families}" for families, other in names.elsewhere(gpu, key)]
        if key % 4 == 0 and key < FIRST_PAL_KEY and (by_bytes := names.lookup(gpu, key // 4)):
            lines.insert(0, f"As a byte address it would be {by_bytes.name}, whose key is {by_bytes.key:04X}.")
        lines += (f"Nearby: {other.key:04X} {other.name}" for other in names.nearest(gpu, key, 0 if briefly else 4))
    elif briefly:
        lines = [] if register.fields else [register.about]
    else:
        address = register.byte_address
        place = f"Byte address 0x{address:X} on {gpu.family_label}." if gpu and address is not None else ""
        lines = [register.about, register.remark, place, f"Named by: {register.origin}"]
    for line in filter(None, lines):
        print("    " + paint(line))
    if register and register.fields:
        _print_fields(register.fields, value, briefly=briefly)
        for run in runs_of((value or 0) & ~sum(field.mask for field in register.fields)):
            print(f"    {run!s:>6}  set, but no field is known here")


def _print_fields(fields: Iterable[BitField], value: int | None, *, briefly: bool, indent: str = "") -> None:
    for field in fields:
        code = field.extract(value or 0)
        shown = "" if value is None else f"{field.codec.show(code, field.width)}  {field.codec.meaning(code)}".strip()
        doubt = f"  [{field.origin.confidence}]" if field.origin and field.origin.confidence != "vendor" else ""
        where = ",".join(map(str, field.ranges))
        print(f"    {where:>6}  {paint(indent + field.name):<28} {paint(shown, 'cyan')}{doubt}".rstrip())
        if not briefly:
            choices = ", ".join(f"{choice.code} {choice.name}" for choice in field.codec.choices(field.width))
            print(f"{'':14}{indent}{paint(f'{field.about} {choices}'.strip(), 'dim')}")
        _print_fields(field.parts, value, briefly=briefly, indent=indent + "  ")


def _print_terms(terms: list["Term"], *, as_json: bool) -> None:
    if as_json:
        print_rows(
            {"key": None, "name": term.name, "value": None, "fields": {}, "kind": term.kind, "about": term.about}
            | {"details": dict(term.details)}
            | {"values": {field: [choice._asdict() for choice in choices] for field, choices in term.values}}
            for term in terms
        )
        return
    for number, term in enumerate(terms):
        print(("\n" if number > 0 else "") + f"{paint(term.name, 'bold')}  {paint(f'({term.kind})', 'dim')}")
        for line in filter(None, (term.about, *(f"{label}: {text}" for label, text in term.details))):
            print("    " + paint(line))
        for field, choices in term.values:
            print("    " + paint(field, "bold"))
            width = max(len(choice.name) for choice in choices)
            for code, name, about in choices:
                print(f"    {code:>5}  {paint(name.ljust(width), 'cyan')}  {paint(about, 'dim')}".rstrip())
