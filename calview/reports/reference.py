"""Looking up a word of AMD IL or a mnemonic, in whichever instruction sets have it."""

from calview.gpu.processors import Gpu
from calview.isa import gcn, il, terascale
from calview.isa.vocabulary import Term


def look_up(word: str, gpu: Gpu | None) -> list[Term]:
    """With a GPU, only its own machine code is asked. IL is the same for all."""
    terms = il.look_up(word)
    if gpu is None or gpu.is_terascale:
        terms += terascale.look_up(word, gpu.family if gpu else None)
    if "_" in word and not (gpu and gpu.is_terascale):
        terms += gcn.look_up(word, gpu.name if gpu else None)
    return terms


def known_words(gpu: Gpu | None) -> list[str]:
    words = [*il.known_words(), *terascale.known_words()]
    if gpu and gpu.is_terascale:
        return words
    return [*words, *gcn.known_words(gpu.name if gpu else None)]
