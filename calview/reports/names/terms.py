"""The names of note types, fields and values, as entries of the reference."""

from collections.abc import Iterator, Sequence

from calview.core.codecs import Choice
from calview.gpu.names import Names
from calview.gpu.processors import Gpu
from calview.isa.vocabulary import Term
from calview.reports.names.catalogue import NOTE_TYPE, Named, all_named

_MOST_HOLDERS_LISTED = 2


def _note_term(note: Named) -> Term:
    details = (("Type", str(note.number)), ("Also called", note.aliases[0]), ("Named by", str(note.origin)))
    return Term(note.name, "type of note in a CAL image", note.about, details)


def _field_terms(word: str, named: Named) -> Iterator[Term]:
    for one in named.fields:
        if one.field.name.lower() == word:
            details = (("Bits", one.bits), ("Key", named.spelt_number), ("Named by", str(one.origin)))
            values = ((one.field.name, tuple(one.values)),) if one.values else ()
            yield Term(one.field.name, f"field of {named.name}", one.field.about, details, values)


def _value_terms(word: str, catalogue: Sequence[Named]) -> Iterator[Term]:
    """One for each set of values that has the word, however many keys share the set."""
    holders: dict[tuple[Choice, ...], list[tuple[str, str, Named]]] = {}
    for named in catalogue:
        places = [(f"{named.name}/{field.name}", field.about, values) for field, _, values in named.fields]
        for name, about, values in ((named.name, named.about, named.values), *places):
            if any(value.name.lower() == word for value in values):
                holders.setdefault(tuple(values), []).append((name, about, named))
    for values, found in holders.items():
        value, (first, about, named) = next(value for value in values if value.name.lower() == word), found[0]
        listed = ", ".join(name for name, _, _ in found[:_MOST_HOLDERS_LISTED])
        more = f" and {len(found) - _MOST_HOLDERS_LISTED} more" if len(found) > _MOST_HOLDERS_LISTED else ""
        number = str(value.code) if value.code < 256 else f"0x{value.code:X}"
        details = (("Of", listed + more), (first, about), ("Named by", str(named.values_origin or named.origin)))
        yield Term(value.name, f"value {number} in a {named.kind}", value.about, details, (("Values", values),))


def look_up(word: str, gpu: Gpu | None, names: Names) -> list[Term]:
    word, catalogue = word.lower(), all_named(gpu, names)
    notes = (one for one in catalogue if one.kind == NOTE_TYPE and word in (one.name.lower(), one.aliases[0].lower()))
    fields = (term for named in catalogue for term in _field_terms(word, named))
    return [*map(_note_term, notes), *fields, *_value_terms(word, catalogue)]


def known_words(gpu: Gpu | None, names: Names) -> list[str]:
    return [word for named in all_named(gpu, names) for word in named.words() if not word[0].isdigit()]
