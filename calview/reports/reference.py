"""Looking up a name that is no key: of a note, a field or a value, or a word of an instruction set."""

from calview.gpu.names import Names
from calview.gpu.processors import Gpu
from calview.isa import gcn, il, terascale
from calview.isa.vocabulary import Term
from calview.reports.names import terms


def look_up(word: str, gpu: Gpu | None, names: Names) -> list[Term]:
    """With a GPU, only its own machine code is asked. IL is the same for all."""
    found = il.look_up(word)
    if gpu is None or gpu.is_terascale:
        found += terascale.look_up(word, gpu.family if gpu else None)
    if "_" in word and not (gpu and gpu.is_terascale):
        found += gcn.look_up(word, gpu.name if gpu else None)
    # Reading every register takes a moment, which an instruction can do without.
    return [*terms.look_up(word, None if found else gpu, names), *found]


def known_words(gpu: Gpu | None, names: Names) -> list[str]:
    words = [*terms.known_words(gpu, names), *il.known_words(), *terascale.known_words()]
    if gpu and gpu.is_terascale:
        return words
    return [*words, *gcn.known_words(gpu.name if gpu else None)]
