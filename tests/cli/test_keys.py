import json

import pytest

import calview
from calview.cli.main import main
from tests.formats.cal.images import EVERGREEN, GCN
from tests.support import corpus_file


@pytest.fixture
def folder(tmp_path):
    """Four kernels with a made-up key, a copy of one, another family, and a file of another kind."""
    for vgprs in (3, 8, 21, 40):
        spec = GCN | {"vgprs": vgprs, "override": {0x80002000: 4 * vgprs}}
        (tmp_path / f"{vgprs}.elf").write_bytes(calview.build(spec))
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "copy.elf").write_bytes((tmp_path / "8.elf").read_bytes())
    (tmp_path / "more" / "cypress.elf").write_bytes(calview.build(EVERGREEN))
    (tmp_path / "notes.txt").write_text("no GPU file")
    return tmp_path


def keys(capsys, *arguments):
    assert main(["keys", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_each_key_is_counted_for_each_family(folder, capsys):
    rows = {(row["family"], row["name"]): row for row in keys(capsys, folder)}
    vgprs = rows["gfx6", "AMU_ABI_SI_NUM_VGPRS"]
    assert (vgprs["count"], vgprs["values"], vgprs["value_counts"]) == (5, [8, 3, 21, 40], [2, 1, 1, 1])
    assert [rows[family, "AMU_ABI_WAVEFRONT_SIZE"]["count"] for family in ("evergreen", "gfx6")] == [1, 5]


def test_unknown_keeps_to_keys_without_a_name(folder, capsys):
    assert [(row["key"], row["name"]) for row in keys(capsys, folder, "--unknown")] == [(0x80002000, None)]


def test_one_key_is_listed_for_each_kernel_and_a_copy_is_no_evidence(folder, capsys):
    (row,) = keys(capsys, folder, "--key", "80002000")
    assert sorted(kernel["value"] for kernel in row["kernels"]) == [12, 32, 32, 84, 160]
    assert [(relation["text"], relation["images"]) for relation in row["relations"]] == [
        ("0x80002000 = 4 × AMU_ABI_SI_NUM_VGPRS", 4)
    ]


def test_the_text_gives_the_relation_or_the_reason_for_none(folder, capsys):
    assert main(["keys", str(folder), "--unknown", "--relations"]) == 0
    assert "= 4 × AMU_ABI_SI_NUM_VGPRS  (4 images" in capsys.readouterr().out
    assert main(["keys", str(folder), "--key", "compute_pgm_rsrc2"]) == 0
    assert "varies in too few images" in capsys.readouterr().out


def test_a_mistyped_key_gets_a_suggestion(folder, capsys):
    assert main(["keys", str(folder), "--key", "SI_NUM_VGRPS"]) == 2
    assert "Did you mean SI_NUM_VGPRS" in capsys.readouterr().err


def test_without_names_the_corpus_reveals_the_values_that_are_stored_twice(capsys):
    corpus = corpus_file("cal-extracted-cypress-vectoradd.elf").parent
    rows = keys(capsys, corpus, "--no-builtin-names", "--relations")
    assert {(row["family"], relation["text"]) for row in rows for relation in row["relations"]} >= {
        ("gfx6", "0x80001045 = word 0 of note 13 (SCRATCH_BUFFERS)"),
        ("gfx6", "bit 0 of 0x2E13 is non-zero exactly when 0x80001045 is"),
        ("gfx6", "0x80000082 = 256 × bits 22:15 of 0x2E13"),
        ("gfx6", "0x8000001F = 0x80001843"),
        ("gfx6", "bits 5:1 of 0x2E13 = the end of the last user-data element, or 2 where that is 0 or absent"),
        ("gfx6", "0x8000001C = number 1 of the metadata's ;cws:, or 256 where that is 0 or absent"),
        ("gfx6", "0x8000001D = number 2 of the metadata's ;cws:"),
        ("gfx6", "0x8000001E = number 3 of the metadata's ;cws:"),
        ("evergreen", "0x80000080 = bits 4:0 of 0xA235"),
        ("evergreen", "0x80000084 = bits 9:8 of 0xA235"),
        ("evergreen", "0x80000082 = bits 13:0 of 0xA23A"),
    }
    assert not any(row["relations"] for row in rows if len(row["values"]) == 1)
