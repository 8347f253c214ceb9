"""Values as YAML of one line, which is valid wherever a value may stand."""

import json
import re
from typing import Any

from calview.core.errors import EditError
from calview.formats.metadata.packing import DEEPEST_METADATA

_PLAIN = re.compile(r"[A-Za-z_.][A-Za-z0-9_.]*(?: [A-Za-z0-9_.]+)*")
# Words that some version of YAML takes for something other than text.
_RESERVED = re.compile(r"true|false|null|yes|no|on|off|y|n|\.inf|\.nan|\.[0-9.].*", re.IGNORECASE)
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def spell(value: Any, depth: int = 0) -> str:
    if depth >= DEEPEST_METADATA:
        raise EditError(f"The value is nested more than {DEEPEST_METADATA} deep.")
    if isinstance(value, dict):
        entries = (f"{spell(key)}: {spell(item, depth + 1)}" for key, item in value.items())
        return f"{{ {', '.join(entries)} }}" if value else "{}"
    if isinstance(value, list):
        return f"[ {', '.join(spell(item, depth + 1) for item in value)} ]" if value else "[]"
    if not isinstance(value, str):
        return json.dumps(value)
    if _PLAIN.fullmatch(value) and not _RESERVED.fullmatch(value):
        return value
    if value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
