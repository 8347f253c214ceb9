"""C++ names of kernels."""

import re
from functools import lru_cache

_START = re.compile(r"_Z(N?)[LK]*", re.ASCII)
_LENGTH = re.compile(r"L?([1-9][0-9]{0,3})", re.ASCII)
# The demangler recurses, and its output can grow exponentially with the input.
_LONGEST_DEMANGLED = 8192


@lru_cache(maxsize=2048)
def demangle(name: str) -> str:
    if not name.startswith("_Z") or not name.isascii() or "\0" in name or len(name) > _LONGEST_DEMANGLED:
        return name
    import pycxxfilt

    try:
        return pycxxfilt.demangle(name) or name
    except ValueError:
        return name


def plain_name(name: str) -> str:
    """The function's own name, without namespaces, template arguments or parameters. Needs no demangler."""
    start = _START.match(name)
    plain, at = name, start.end() if start else len(name)
    while start and (length := _LENGTH.match(name, at)):
        at = length.end() + int(length[1])
        plain = name[length.end() : at]
        if not start[1]:
            break
    return plain
