"""What the import contracts and the type checker cannot see."""

import gc
import pkgutil
import random
import subprocess
import sys
from importlib import import_module

import construct
import pytest

import calview
from calview.core.lazy import load
from calview.core.records import Record
from calview.formats import code, registry
from calview.formats.elf.layout import Layout
from calview.tui import dispatch
from calview.tui.keymap import COMMANDS
from tests.support import ROOT
from tests.tui.driving import exploring


def test_every_name_in_the_registries_can_be_loaded():
    references = [*(f"formats.{reference}" for reference, _ in registry._FORMATS), *code._LISTINGS.values()]
    for reference in (*(action[0] for action in dispatch.ACTIONS.values()), *dispatch.WATCHERS):
        holder, _, method = reference.partition(".")
        assert callable(getattr(load(f"tui.actions.{holder}"), method or "__call__"))
    assert all(callable(load(reference)) for reference in references)


async def test_every_command_does_something_on_some_screen():
    async with exploring("demo:hsa") as user:
        own = set(user.explorer.commands)
        await user.type("c")
        assert set(COMMANDS) - own - set(user.app.screen.commands) - set(dispatch.ACTIONS) == set()


def every_record():
    for module in pkgutil.walk_packages(calview.formats.__path__, "calview.formats."):
        import_module(module.name)
    layouts = [Layout(is_64, is_big_endian, 224) for is_64 in (False, True) for is_big_endian in (False, True)]
    names = ("header", "segment", "section", "symbol", "rel", "rela", "dynamic", "note")
    of_elf = [getattr(layout, name) for layout in layouts for name in names]
    return of_elf + [found for found in gc.get_objects() if isinstance(found, Record)]


def test_construct_and_the_fast_reader_agree_on_every_record():
    chance = random.Random(1)
    for record in every_record():
        data = chance.randbytes(record.size)
        parsed, row = record.struct.parse(data), record.unpack(data)
        assert isinstance(record.struct, construct.Struct) and record.struct.build(parsed) == data
        assert [field.docs for field in record.struct.subcons] == [field.about for field in record.fields]
        values = dict(zip(getattr(row, "_fields", record.offsets), row, strict=True))
        assert all(parsed[name] == value for name, value in values.items() if name in record.offsets)


@pytest.mark.parametrize("demo", ["demo:cal", "demo:hsa"])
def test_the_first_frame_needs_neither_construct_nor_the_analyses(demo):
    script = f"""
import asyncio, sys, calview
from calview.tui.app import ExplorerApp
async def main():
    async with ExplorerApp(calview.open({demo!r}), calview.open).run_test() as pilot:
        await pilot.pause()
asyncio.run(main())
print([name for name in ("construct", "calview.analysis", "elftools", "calview.tui.actions") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True).stdout == "[]\n"
