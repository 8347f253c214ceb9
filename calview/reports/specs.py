"""From a CAL image to its spec, and back."""

import json
from pathlib import Path
from typing import NamedTuple

from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.schema import read_key
from calview.core.text import counted
from calview.core.toml_files import TomlFile
from calview.formats.cal.spec.building import Spec
from calview.formats.cal.spec.code import names_a_file
from calview.formats.cal.spec.describing import Description, describe
from calview.formats.cal.spec.keys import GPU
from calview.formats.cal.spec.text import format_spec
from calview.formats.code_files import reads_alike
from calview.gpu.names import Names
from calview.gpu.processors import Gpu, find_gpu

_LEFT_AS_WORDS = " Code that no source text gives back is left as words."


class Described(NamedTuple):
    text: str
    verdict: str
    """How well the spec gives the image again."""


class Built(NamedTuple):
    image: bytes
    pair_count: int
    inputs: list[Path]
    """The files that the spec names."""
    remarks: list[str]
    """What was assembled, worked out or inferred."""


def spec_text(nodes: list[Node], *, as_json: bool = False, as_source: bool = False) -> Described:
    """Of the one program that the nodes lead to."""
    description = describe(nodes, as_source=as_source)
    text = json.dumps(description.table) + "\n" if as_json else format_spec(description.table)
    parts = (description.table, description.table.get("il", {}))
    has_words = as_source and any(part.get("code") and isinstance(part["code"], list) for part in parts)
    return Described(text, _verdict(description) + (_LEFT_AS_WORDS if has_words else ""))


def _verdict(description: Description) -> str:
    table = description.table
    if "pairs" in table:
        how = "No variables give these pairs in this order, so they are listed one by one."
    else:
        how = f"The pairs follow from the variables, with {counted(len(table.get('override', ())), 'override')}."
    if description.is_exact is None:
        return f"{how} A listing has no code and no other notes: add them before building."
    if description.is_exact:
        return f"{how} Building gives this image again, byte for byte."
    return f"{how} Building gives the same pairs and code in whole words, but other bytes of the image will differ."


def build_image(file: TomlFile, folder: Path, names: Names, gpu_name: str | None, *, force: bool = False) -> Built:
    """`gpu_name` takes the place of the spec's own. Without `force`, it must have the same instruction set."""
    table, gpu = file.table, find_gpu(gpu_name) if gpu_name else None
    with file.located():
        written_for = read_key(table, "gpu", GPU) if gpu and not force else None
        if gpu and written_for and gpu.is_terascale != written_for.is_terascale:
            raise _not_translated(written_for, gpu)
        spec = Spec(table | {"gpu": gpu_name} if gpu else table, folder, names)
        image = spec.image()
    if gpu and written_for and not reads_alike(spec.code, written_for, gpu):
        raise _not_translated(written_for, gpu)
    named = (part.get("code", []) for part in (table, table.get("il", {})))
    files = [folder / one for one in named if names_a_file(one)]
    return Built(image, len(spec.pairs()), files, [*_about_code(spec), *spec.doubts()])


def _about_code(spec: Spec) -> list[str]:
    sentences = [f"Assembled {counted(len(spec.code), 'byte')} of code."] if spec.has_source else []
    if spec.worked_out:
        sentences.append(f"The code needs {', '.join(f'{name} = {count}' for name, count in spec.worked_out.items())}.")
    return [" ".join(sentences)] if sentences else []


def _not_translated(written_for: Gpu, gpu: Gpu) -> CalviewError:
    return CalviewError(
        f"The spec's code is for {written_for.label}, and {gpu.label} has another instruction set. The code is not "
        "translated, so it would most likely crash or compute wrong results. --force builds it all the same."
    )
