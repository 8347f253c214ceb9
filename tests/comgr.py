"""AMD's code object manager as a judge. HIP and OpenCL read metadata through it, and it needs no GPU."""

import ctypes
from ctypes import byref, c_int, c_size_t, c_uint64
from functools import cache

from tests.support import system_library

_RELOCATABLE, _EXECUTABLE = 7, 8
_STRING, _MAP, _LIST = 1, 2, 3
_MapVisitor = ctypes.CFUNCTYPE(c_int, c_uint64, c_uint64, ctypes.c_void_p)


class ComgrError(Exception):
    """Status 1 means a damaged note list, and 2 no readable metadata."""


@cache
def _library():
    return ctypes.CDLL(str(system_library("libamd_comgr.so.2")))


def _call(name, *arguments):
    if status := getattr(_library(), f"amd_comgr_{name}")(*arguments):
        raise ComgrError(f"{name} gave status {status}")


def _result(kind, name, *arguments):
    value = kind()
    _call(name, *arguments, byref(value))
    return value


def metadata(code_object):
    """The metadata in these bytes, as dicts and lists. Every scalar is a string, and a boolean is "0" or "1"."""
    data = _result(c_uint64, "create_data", _RELOCATABLE if code_object[16] == 1 else _EXECUTABLE)
    try:
        _call("set_data", data, c_size_t(len(code_object)), bytes(code_object))
        root = _result(c_uint64, "get_data_metadata", data)
        value = _value(root)
        _call("destroy_metadata", root)
        return value
    finally:
        _call("release_data", data)


def _value(node):
    kind = _result(c_int, "get_metadata_kind", node).value
    if kind == _MAP:
        entries = {}

        def visit(key, value, _):
            entries[_value(c_uint64(key))] = _value(c_uint64(value))
            return 0

        _call("iterate_map_metadata", node, _MapVisitor(visit), None)
        return entries
    if kind == _LIST:
        count = _result(c_size_t, "get_metadata_list_size", node).value
        return [_value(_result(c_uint64, "index_list_metadata", node, c_size_t(index))) for index in range(count)]
    if kind != _STRING:
        return None
    size = c_size_t()
    _call("get_metadata_string", node, byref(size), None)
    text = ctypes.create_string_buffer(size.value)
    _call("get_metadata_string", node, byref(size), text)
    return text.value.decode(errors="surrogateescape")
