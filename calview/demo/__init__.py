"""The built-in samples, which work wherever a file does."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from calview.core.errors import CalviewError

_HERE = Path(__file__).parent


class Demo(NamedTuple):
    make: Callable[[], bytes]
    notice: str


def _built(spec: str) -> bytes:
    import tomllib

    from calview.formats.cal.spec.building import Spec

    return Spec(tomllib.loads((_HERE / spec).read_text(encoding="utf-8"))).image()


DEMOS = {
    "demo:cal": Demo(
        lambda: _built("pixel.toml"),
        "A generated sample: these 50 pairs come from a published listing, and no real file with them is known.",
    ),
    "demo:unknown": Demo(
        lambda: _built("practice.toml"),
        "A practice image: the keys from 0x80002000 up are made up, for you to work out and name.",
    ),
    "demo:hsa": Demo((_HERE / "kernels.hsaco").read_bytes, "A sample: two small kernels of calview's own, from clang."),
}


def demo_bytes(name: str) -> bytes:
    if name not in DEMOS:
        raise CalviewError(f"There is no {name}. The demos are {', '.join(DEMOS)}.")
    return DEMOS[name].make()
