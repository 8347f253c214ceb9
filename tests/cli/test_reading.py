"""dump, get and regs."""

import pytest


def flattened(node):
    yield node
    for child in node["children"]:
        yield from flattened(child)


@pytest.mark.parametrize("file", ["demo:cal", "demo:hsa"])
def test_the_leaves_of_a_dump_cover_the_file(cli, file):
    root = cli("dump", file, "--json").json
    nodes = list(flattened(root))
    leaves = [node for node in nodes if not node["children"] and not node.get("view")]
    covered = {at for leaf in leaves for at in range(leaf["offset"], leaf["offset"] + leaf["size"])}
    assert covered == set(range(root["size"]))
    assert len({node["path"] for node in nodes}) == len(nodes)
    assert all(node.keys() >= {"name", "path", "offset", "size", "value", "children"} for node in nodes)


def test_dump_leaves_out_instructions_unless_code_is_selected(cli):
    assert "s_endpgm" not in cli("dump", "demo:hsa").out + cli("dump", "demo:hsa", "saxpy").out
    assert "s_endpgm" in cli("dump", "demo:hsa", "saxpy/code").out


def test_dump_depth(cli):
    register = cli("dump", "demo:cal", "0xA214", "--depth", "1", "--json").json
    assert register["value"] == 0x72000003
    assert {field["name"]: field["value"] for field in register["children"]}["NUM_GPRS"] == 3
    assert cli("dump", "demo:cal", "--depth", "0", "--json").json["children"] == []


def test_json_stays_valid_for_a_nan(cli, image):
    cli("set", image, "c0/x=nan", "-i")
    assert "NaN" not in cli("dump", image, "c0", "--json").out


@pytest.mark.parametrize(
    ("file", "selector", "printed"),
    [
        ("demo:cal", "SQ_PGM_RESOURCES_PS/NUM_GPRS", "3"),
        ("demo:cal", "0xA214", "0x72000003"),
        ("demo:cal", "Z_ORDER", "1"),
        ("demo:cal", "EI_MAG", "7f454c46"),
        ("demo:hsa", "amdhsa.target", "amdgcn-amd-amdhsa--gfx90a:xnack-"),
        ("demo:hsa", "saxpy/.uses_dynamic_stack", "false"),
        ("demo:hsa", "block_sum/lds", "1024"),
    ],
)
def test_get_prints_one_bare_value(cli, file, selector, printed):
    assert cli("get", file, selector) == (0, f"{printed}\n", "")


def test_regs_gives_each_value_where_it_lies(cli, image):
    rows, data = cli("regs", image, "--json").json, image.read_bytes()
    assert len(rows) == 50 and [row["offset"] for row in rows] == sorted(row["offset"] for row in rows)
    for row in rows:
        assert data[row["offset"] - 4 : row["offset"] + 4] == (row["value"] << 32 | row["key"]).to_bytes(8, "little")
    assert (rows[4]["gpu"], rows[4]["kernel"], rows[4]["fields"]["NUM_GPRS"]) == ("rv770", None, 3)


def test_regs_of_descriptors_have_no_key(cli):
    rows = cli("regs", "demo:hsa", "--json").json
    assert [(row["kernel"], row["key"], row["name"][-5:]) for row in rows[:3]] == [
        ("saxpy", None, f"RSRC{n}") for n in "312"
    ]


def test_an_unknown_gpu_is_said_and_can_be_chosen(cli, image):
    cli("set", image, "d_machine=17", "-i")
    unknown = cli("regs", image, "--json")
    assert "--gpu" in unknown.err and unknown.json[4]["name"] is None
    assert unknown.json[10]["name"] == "AMU_ABI_PS_INPUT_COUNT"
    assert cli("regs", image, "--json", "--gpu", "r700").json[4]["name"] == "SQ_PGM_RESOURCES_PS"
