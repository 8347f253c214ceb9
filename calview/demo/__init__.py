"""The built-in samples, which work wherever a file does."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from calview.core.errors import CalviewError

_HERE = Path(__file__).parent


class Demo(NamedTuple):
    make: Callable[[], bytes]
    notice: str


DEMOS = {
    "demo:hsa": Demo((_HERE / "kernels.hsaco").read_bytes, "A sample: two small kernels of calview's own, from clang."),
}


def demo_bytes(name: str) -> bytes:
    if name not in DEMOS:
        raise CalviewError(f"There is no {name}. The demos are {', '.join(DEMOS)}.")
    return DEMOS[name].make()
