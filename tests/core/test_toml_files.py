import pytest

from calview.core.errors import CalviewError, SourceError
from calview.core.schema import ErrorInText
from calview.core.toml_files import TomlFile

# Every number is that of its line.
TEXT = """\
a = 1  # [not.a.table] = "
"b.c" . 'd]' = 2
text = '''
e = 'four' # '' [
'''
more = \"\"\"\\
   \\\"\"\" f = [\"\"\"\"
list = [ 8, [8,
  9, ], # ,
  { g = 10, h.i = [
     11], j = {}, k = 11 }, [], "]",
  12,
]
when = 1979-05-27 07:32:00
[ table . "x y" ]
l = 16
[[rows]]
m = 18
[[rows]]
m = 20
[rows.inner]
n = 22
"""


def numbers_in(value, path=()):
    if isinstance(value, int):
        yield path, value
    elif isinstance(value, dict | list):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from numbers_in(item, (*path, part))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_value_is_found_on_its_line(newline):
    file = TomlFile("file", TEXT.replace("\n", newline).encode())
    found = dict(numbers_in(file.table))
    assert len(found) == 13
    assert {path: file.line_of(path) for path in found} == found


def test_a_missing_key_is_laid_at_the_start_of_its_table():
    file = TomlFile("file", TEXT.encode())
    assert [file.line_of((*path, "z")) for path in ((), ("table", "x y"), ("rows", 1), ("list", 2))] == [1, 15, 19, 10]


@pytest.mark.parametrize(
    ("string", "place"),
    [
        ("'''\none\n  two\n'''", "line 4, column 3"),
        ("'''one\r\n  two'''", "line 3, column 3"),
        ('"one\\n\\t two"', "line 2, column 17"),
        ('"""\\\n  o\\\n  ne\n  two"""', "line 5, column 3"),
    ],
)
def test_a_place_within_a_string_is_a_place_in_the_file(string, place):
    file = TomlFile("file", f"a = 1\ncode = {string}\n".encode())
    assert file.table["code"].splitlines()[1][2:] == "two"
    with pytest.raises(CalviewError, match=f"^file, {place}: No.$"), file.located():
        raise ErrorInText(("code",), SourceError("No.", 2, 3))
