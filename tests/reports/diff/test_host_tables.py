import json

import pytest

import calview
from calview.reports.diff.host_tables import MOST_ROWS
from tests.large_files import host_tables

COUNT = MOST_ROWS + 100


@pytest.fixture
def changes(cli, tmp_path):
    def between(old, new, *options):
        (tmp_path / "old").write_bytes(old)
        (tmp_path / "new").write_bytes(new)
        rows = json.loads(cli("diff", tmp_path / "old", tmp_path / "new", "--json", *options).out)
        return {row["path"]: (row["old"], row["new"]) for row in rows}

    return between


def test_a_long_table_that_differs_throughout_is_one_change(changes):
    old, new = host_tables(5, first=10 * COUNT), host_tables(COUNT)
    found = changes(old, new)
    assert found[".rela.data"] == ("5 relocations", f"{COUNT:,} relocations") and len(found) < 20
    assert len(changes(old, new, "--all-lines")) > 2 * COUNT


def test_a_symbol_that_came_is_named(changes):
    assert f".symtab/v{COUNT}" in changes(host_tables(COUNT), host_tables(COUNT + 1))


def test_one_overwritten_row_is_named(changes):
    document = calview.open(host_tables(COUNT))
    document.set(".symtab/v2050/st_other", 2)
    document.set(".rela.data/777/r_info", 2)
    paths = changes(host_tables(COUNT), document.root.data)
    assert sorted("/".join(path.split("/")[:2]) for path in paths) == [".rela.data/777", ".symtab/v2050"]
