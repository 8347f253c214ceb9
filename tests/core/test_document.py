import struct
import tempfile
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import calview
from calview.reports.registers import register_values
from tests.trees import bytes_of, errors_in

WORDS = st.integers(0, 2**32 - 1)
PLACES = st.integers(0, 1000)
KEYS = st.sampled_from([0xA214, 0xA203, 0x80000001, 0x80001001, 0x80001002, 0x80001003, 0x80001004, 0x8000F00D])


class EditingSession(RuleBasedStateMachine):
    """The model is a list of pairs for each step of the history. pyelftools reads what is saved."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = calview.open("demo:cal").save(Path(self.folder.name) / "image.elf")
        self.original = self.path.read_bytes()
        self.reopen()

    def teardown(self):
        self.folder.cleanup()

    def on_disk(self):
        with self.path.open("rb") as stream:
            notes = next(ELFFile(stream).iter_segments("PT_NOTE")).iter_notes()
            payload = next(note["n_descdata"] for note in notes if note["n_type"] in (1, "NT_GNU_ABI_TAG"))
        return list(struct.iter_unpack("<II", payload))

    @property
    def pairs(self):
        return self.states[self.now]

    def node(self, place):
        return place % len(self.pairs), list(register_values(self.document.root))[place % len(self.pairs)]

    def become(self, start, stop, *pairs):
        new = [*self.pairs[:start], *pairs, *self.pairs[stop:]]
        if new != self.pairs:
            self.states[self.now + 1 :] = [new]
            self.now += 1

    @rule(place=PLACES, value=WORDS)
    def set_value(self, place, value):
        index, node = self.node(place)
        self.document.set(node.path, value)
        self.become(index, index + 1, (self.pairs[index][0], value))

    @rule(place=PLACES, key=KEYS)
    def set_key(self, place, key):
        index, node = self.node(place)
        self.document.set(f"{node.path}/key", hex(key))
        self.become(index, index + 1, (key, self.pairs[index][1]))

    @rule(place=PLACES)
    def set_too_large(self, place):
        with pytest.raises(calview.EditError):
            self.document.set(self.node(place)[1].path, 1 << 32)

    @rule(place=PLACES, key=KEYS, value=WORDS)
    def insert(self, place, key, value):
        index, node = self.node(place)
        self.document.insert(node.path, f"{key:#x}={value}")
        self.become(index + 1, index + 1, (key, value))

    @precondition(lambda self: len(self.pairs) > 2)
    @rule(place=PLACES)
    def remove(self, place):
        index, node = self.node(place)
        self.document.remove(node.path)
        self.become(index, index + 1)

    @rule()
    def undo(self):
        assert bool(self.document.undo()) == (self.now > 0)
        self.now = max(self.now - 1, 0)

    @rule()
    def redo(self):
        assert bool(self.document.redo()) == (self.now + 1 < len(self.states))
        self.now = min(self.now + 1, len(self.states) - 1)

    @rule()
    def save(self):
        self.document.save()
        assert self.on_disk() == self.pairs and not self.document.modified
        assert not errors_in(calview.open(self.path).root)
        original = self.path.with_name("image.elf.orig")
        assert (original if original.exists() else self.path).read_bytes() == self.original

    @rule()
    def reopen(self):
        self.document, self.states, self.now = calview.open(self.path), [self.on_disk()], 0

    @invariant()
    def agrees_with_the_model(self):
        assert [(node.key, node.code) for node in register_values(self.document.root)] == self.pairs
        assert self.document.modified == (bytes_of(self.document) != self.path.read_bytes())


TestEditingSession = EditingSession.TestCase
TestEditingSession.settings = settings(settings.get_profile("seeded"), max_examples=25, stateful_step_count=25)


def test_a_transaction_is_one_step_or_nothing():
    document = calview.open("demo:cal")
    with pytest.raises(calview.EditError), document.transaction():
        document.set("NUM_GPRS", 9)
        document.set("STACK_SIZE", 256)
    assert not document.modified
    with document.transaction():
        document.set("NUM_GPRS", 9)
        document.set("STACK_SIZE", 2)
    assert len(document.undo()) == 2 and not document.modified


def test_only_the_edited_field_and_what_holds_it_are_marked():
    document = calview.open("demo:cal")
    document.set("Z_ORDER", "RE_Z")
    marked = [node.name for node in document.select("DB_SHADER_CONTROL/*") if document.is_changed(node)]
    assert marked == ["Z_ORDER"] and document.is_changed(document.node("PROGINFO"))


def test_an_edit_of_the_gpu_renames_the_registers():
    document = calview.open("demo:cal")
    assert document.node("0xA211").name == "SQ_PGM_END_CF_PS"
    document.set("d_machine", "Cypress")
    assert document.node("0xA211").name == "SQ_PGM_RESOURCES_PS"


def test_a_key_or_an_earlier_node_stands_for_a_selector():
    document = calview.open("demo:cal")
    node = document.node(0xA215)
    document.set(0xA215, 4)
    assert document.get(node) == 4
    document.remove(node)
    with pytest.raises(calview.SelectorError, match="no longer there"):
        document.get(node)


def test_read_only():
    with pytest.raises(calview.EditError, match="read-only"):
        calview.open("demo:cal", read_only=True).set("NUM_GPRS", 5)


def test_the_exports_all_exist():
    assert all(getattr(calview, name) for name in calview.__all__)


def test_undo_inside_a_transaction_is_refused_and_the_history_holds():
    document = calview.open("demo:cal")
    document.set("NUM_GPRS", 4)
    with pytest.raises(calview.EditError, match="inside a transaction"), document.transaction():
        document.set("NUM_GPRS", 5)
        document.undo()
    assert document.get("NUM_GPRS") == 4
    assert document.undo() and not document.modified
