"""What the commands print, held as snapshots. `pytest --snapshot-update` accepts a change."""

import re

import pytest

from tests.recipes import recipe

DEMOS = ["demo:cal", "demo:hsa", "demo:unknown"]
ONE_OF_EACH_FORMAT = [
    *("v2.hsaco", "v5.o", "v6-generic.hsaco", "pal-legacy.elf", "pal-registers.elf", "pal-3.elf"),
    *("mesa-kernel.elf", "mesa-cypress.elf", "ccob3.hipfb", "two.offload", "hip-a.o", "libhip.a"),
]


@pytest.mark.parametrize("command", ["dump", "regs", "disasm", "kernels", "targets"])
@pytest.mark.parametrize("demo", DEMOS)
def test_demo(cli, snapshot, demo, command):
    assert cli(command, demo).out == snapshot


@pytest.mark.parametrize("name", ONE_OF_EACH_FORMAT)
def test_dump(cli, snapshot, name):
    """Without offsets and lengths, which move with the text that names the compiler's exact version."""
    lines = (line[10:] for line in cli("dump", recipe(name), "--depth", 3).out.splitlines())
    steady = (line for line in lines if not re.search(r"\.comment|gap|hash|p_offset|e_shoff|_size|header$", line))
    assert "\n".join(re.sub(r"[\d,]+ (bytes|unpacked)|0x[0-9a-f]+\b", "…", line) for line in steady) == snapshot
