import pytest

import calview

LISTING = """Found on a forum:
A214 72000003   // the resources
0xa215, 0x2
SQ_PGM_CF_OFFSET_PS = 00000000
80000000 00000001
"""


@pytest.fixture
def listing(tmp_path):
    (path := tmp_path / "pairs.txt").write_text(LISTING)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_edit_changes_only_its_own_text(tmp_path, encoding, ending):
    (path := tmp_path / "pairs.txt").write_bytes(LISTING.replace("\n", ending).encode(encoding))
    document = calview.open(path, gpu="rv770")
    assert document.get("NUM_GPRS") == 3
    document.set("NUM_GPRS", 26)
    document.set("SQ_PGM_CF_OFFSET_PS", 16)
    document.remove("A215")
    document.insert("80000000", "0x80000001=1")
    expected = LISTING.replace("72000003", "7200001A").replace("= 00000000", "= 00000010").replace("0xa215, 0x2\n", "")
    assert document.save().read_bytes() == f"{expected}80000001 00000001\n".replace("\n", ending).encode(encoding)


def test_what_regs_prints_is_the_same_pairs(cli, image, tmp_path):
    for flags in ((), ("--json",)):
        (path := tmp_path / "regs.txt").write_text(cli("regs", image, *flags).out)
        assert cli("regs", path, "--gpu", "rv770").out == cli("regs", image).out
        assert cli("diff", path, image, "--gpu", "rv770") == (0, "", "The pairs are the same.\n")


def test_user_data_is_worded_as_in_the_tree_and_reads_back(cli, tmp_path):
    printed = cli("regs", "demo:unknown").out
    assert calview.open("demo:unknown").node("user_data_0").summary in printed
    again = cli("regs", "-", "--gpu", "tahiti", stdin=printed.encode())
    assert (again.out, again.err) == (printed, "")


def test_diff_and_keys_take_it(cli, listing, tmp_path):
    (other := tmp_path / "other.txt").write_text(LISTING.replace("72000003", "72000005"))
    assert cli("diff", listing, other, "--gpu", "rv770")[:2] == (1, "PROGINFO/SQ_PGM_RESOURCES_PS/NUM_GPRS  3 → 5\n")
    rows = cli("keys", listing, other, "--gpu", "rv770", "--json").json
    assert {row["name"] for row in rows} >= {"SQ_PGM_RESOURCES_PS", "AMU_ABI_PS_INPUT_COUNT"}


def test_another_order_is_a_difference(cli, image, tmp_path):
    pairs = [f"{row['key']:X} {row['value']:08X}" for row in cli("regs", image, "--json").json]
    (path := tmp_path / "pairs.txt").write_text("\n".join(reversed(pairs)))
    status, out, _ = cli("diff", path, image, "--gpu", "rv770")
    assert status == 1 and "another order" in out


def test_without_a_gpu_it_says_what_it_needs(cli, listing):
    assert "looks like a listing of pairs" in cli("regs", listing).err


def test_a_mistake_is_told_with_its_line(cli, listing):
    listing.write_text(LISTING + "A216 7200000G\n")
    assert "line 6" in cli("regs", listing, "--gpu", "rv770").err
    assert cli("diff", listing, "demo:cal", "--gpu", "rv770").status == 2


@pytest.mark.parametrize("text", ["Plain words, from 2010 and 2011.\n", "1 2\n3 4\n", "id,size\n0001,20\n", ""])
def test_other_text_stays_bytes(tmp_path, text):
    (path := tmp_path / "other.txt").write_text(text)
    assert not calview.open(path, gpu="rv770").root.is_gpu_file


def test_a_first_pair_is_never_dropped_in_silence(cli, listing):
    listing.write_text("\x1b[32mA214\x1b[0m 72000003\nA215 00000002\n")
    assert len(cli("regs", listing, "--gpu", "rv770", "--json").json) == 2
    listing.write_text("no such key 72000003\nA215 00000002\n")
    assert "Skipped as text: line 1" in cli("regs", listing, "--gpu", "rv770").err
