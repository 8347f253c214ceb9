"""The built-in samples. scripts/make_demos.py makes each from the spec or the source that lies beside it."""

from pathlib import Path
from typing import NamedTuple

from calview.core.errors import CalviewError

_HERE = Path(__file__).parent


class Demo(NamedTuple):
    file: str
    notice: str


DEMOS = {
    "demo:cal": Demo(
        "pixel.elf",
        "A generated sample: these 50 pairs come from a published listing, and no real file with them is known.",
    ),
    "demo:unknown": Demo(
        "practice.elf", "A practice image: the keys from 0x80002000 up are made up, for you to work out and name."
    ),
    "demo:hsa": Demo("kernels.hsaco", "A sample: two small kernels of calview's own, from clang."),
}


def demo_bytes(name: str) -> bytes:
    if name not in DEMOS:
        raise CalviewError(f"There is no {name}. The demos are {', '.join(DEMOS)}.")
    return (_HERE / DEMOS[name].file).read_bytes()
