import pytest

EXPECTED = [(0xA214, "SQ_PGM_RESOURCES_PS", 0x72000003), (0x80000000, "AMU_ABI_PS_INPUT_COUNT", 1)]


@pytest.mark.parametrize(
    "listing",
    [
        b"A214 72000003\n80000000 00000001\n",
        b"\xef\xbb\xbfa214\t72000003\r\n\r\n80000000\t1",
        b"0xA214, 0x72000003, 0x80000000, 0x1\r",
        b"50 pairs from my RV770 shader:\n0XA214 = 0X72000003\n80000000=1\n",
        b'key;value\n"A214";"72000003"\n"80000000";"1"\n',
        b"2010 dump\n{ 0xA214, 0x72000003 }, // resources\n{ 0x80000000u, 0x1u },\n",
        b"> A214 72000003 SQ_PGM_RESOURCES_PS\n> 80000000 1 what is this?\nThanks!\n",
        b"SQ_PGM_RESOURCES_PS: 72000003\n80000000 -> 1\n",
        "A214\u00a072000003\r\n80000000 1\r\n".encode("utf-16"),
    ],
)
def test_a_listing_as_people_paste_it(cli, listing):
    rows = cli("explain", "--gpu", "rv770", "--json", stdin=listing).json
    assert [(row["key"], row["name"], row["value"]) for row in rows] == EXPECTED


@pytest.mark.parametrize(
    "line", [b"A215", b"A215 0000000G", b"A21G 00000002", b"A215 2 A216", b"00000002", b"A215 100000000"]
)
@pytest.mark.parametrize("before", [b"\n\n", b"A214 3\n\n"])
def test_a_broken_line_is_reported_by_its_number(cli, before, line):
    status, out, err = cli("explain", "--gpu", "rv770", stdin=before + line + b"\nA233 0\n")
    assert (status, out) == (2, "") and "line 3" in err


def test_one_address_is_two_registers(cli):
    names = [cli("explain", "--gpu", gpu, "A211", "--json").json[0]["name"] for gpu in ("rv770", "evergreen")]
    assert names == ["SQ_PGM_END_CF_PS", "SQ_PGM_RESOURCES_PS"]


def test_a_name_and_a_value(cli):
    (row,) = cli("explain", "--gpu", "Cape Verde", "compute_pgm_rsrc2", "98", "--json").json
    assert (row["key"], row["fields"]["USER_SGPR"], row["fields"]["TGID_X_EN"]) == (0x2E13, 12, 1)


def test_a_key_without_a_name_gets_clues(cli):
    assert "SQ_PGM_RESOURCES_PS, whose key is A214" in cli("explain", "--gpu", "rv770", "28850").out
    assert "Nearby" in cli("explain", "80000008").out


def test_a_register_needs_a_gpu(cli):
    assert "--gpu" in cli("explain", "A214").err


@pytest.mark.parametrize(
    ("word", "told"), [("dcl_input", "position"), ("interp", "centroid"), ("add", "IL"), ("v_add_f32", "VOP2")]
)
def test_words_of_the_instruction_sets(cli, word, told):
    assert told in cli("explain", word).out
