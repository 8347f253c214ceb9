"""What the keys of code object metadata mean."""

from functools import cache

from calview.core.bitfields import Origin
from calview.core.node import Node
from calview.core.tables import read_rows

_LLVM = Origin("LLVM's AMDGPU user guide")


@cache
def _sentences() -> dict[str, str]:
    return {key: sentence for keys, sentence in read_rows("formats/metadata/keys") for key in keys.split()}


def describe_key(key: str, parent: Node | None) -> tuple[str, Origin | None]:
    """A sentence, and the source of the name. A key may mean something else within one list, such as `.args`."""
    sentences = _sentences()
    if not key:
        item = sentences.get(f"{parent.name}/*") if parent else None
        return item or "Metadata for the runtime.", None
    within = parent.parent.name if parent and parent.parent else ""
    sentence = sentences.get(f"{within}/{key}") or sentences.get(key)
    return (sentence, _LLVM) if sentence else ("An entry of the metadata, under the name that the file gives it.", None)
