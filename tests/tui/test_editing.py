import pytest

import calview
from tests.trees import bytes_of
from tests.tui.driving import exploring

FIND = "/NUM_GPRS<enter>"


async def test_typing_shows_the_result_before_anything_changes():
    async with exploring("demo:cal") as user:
        await user.type(FIND + "e5")
        assert "0x72000003 → 0x72000005" in user.screen and "[05]00 00 72" in user.screen
        assert "0x72000005" in user.explorer.tree_pane.text
        await user.type("<escape>")
        assert "[03]00 00 72" in user.screen and not user.document.modified


async def test_a_value_that_will_not_do_says_why_and_stays_open():
    async with exploring("demo:cal") as user:
        await user.type(FIND + "<enter>256<enter>")
        assert "range is 0 to 255" in user.screen and not user.document.modified
        await user.type("<backspace><enter>")
        assert user.document.get("NUM_GPRS") == 25


async def test_edit_undo_and_redo_with_marks():
    async with exploring("demo:cal") as user:
        await user.type(FIND + "e5<enter>")
        assert "5 (was 3)" in user.screen and "1 change" in user.screen and "●" in user.explorer.hex_pane.text
        await user.type("gu")
        assert user.explorer.workspace.node.text == "3" and "●" not in user.screen
        await user.type("<ctrl+r>")
        assert user.document.get("0xA214") == 0x72000005


@pytest.mark.parametrize(("keys", "code"), [("<down>", 2), ("re_z", 2), ("early_z_then_r", 3), ("0", 0)])
async def test_an_enum_is_chosen_from_a_list(keys, code):
    async with exploring("demo:cal") as user:
        await user.type("/z_order<enter>e")
        assert "EARLY_Z_THEN_RE_Z" in user.screen
        await user.type(keys + "<enter>")
        assert user.document.get("Z_ORDER") == code


async def test_bytes_typed_in_the_hex_pane_reach_the_tree():
    async with exploring("demo:cal") as user:
        await user.type(FIND + "<tab>1ee2")
        assert user.document.get("0xA214") == 0x7200E21E
        await user.type("hhe07 00<enter>")
        assert user.document.get("0xA214") == 0x72000007 and user.explorer.workspace.node.text == "7"


async def test_the_cursor_survives_a_change_of_key_or_gpu():
    async with exploring("demo:cal") as user:
        await user.type(":0xA215/key<enter>eSQ_CONFIG<enter>")
        assert user.path.endswith("PROGINFO/SQ_CONFIG/key")
        await user.type(":d_machine<enter>ecypress<enter>")
        assert user.explorer.workspace.node.name == "d_machine" and "Evergreen" in user.screen


async def test_pairs_are_inserted_duplicated_moved_and_removed():
    async with exploring("demo:cal") as user:
        original = bytes_of(user.document)
        await user.type(FIND + "i0x8000F00D=7<enter>")
        assert user.explorer.workspace.node.key == 0x8000F00D
        await user.type("+>")
        keys = [pair.key for pair in user.document.node("PROGINFO").children[5:9]]
        assert keys == [0xA214, 0x8000F00D, 0xA215, 0x8000F00D]
        await user.type("xkkx")
        assert bytes_of(user.document) == original
        await user.type("uuuuu")
        assert bytes_of(user.document) == original and not user.document.undo()


async def test_metadata_entries_are_added_and_removed():
    async with exploring("demo:hsa") as user:
        await user.type(":saxpy/.name<enter>i.note=hello<enter>")
        assert (user.explorer.workspace.node.name, user.explorer.workspace.node.text) == (".note", "hello")
        await user.type("x")
        assert not user.document.node("saxpy/metadata").child(".note")


async def test_an_instruction_is_edited_by_operand_and_made_a_no_op():
    async with exploring("demo:hsa", (120, 40)) as user:
        await user.type("/v_add_u32 42<enter>lje43")
        await user.pilot.pause(0.3)
        assert "raw:171" in user.screen and ", 43, " in user.explorer.tree_pane.text
        await user.type("<backspace>00<enter>")
        assert "literal" in user.screen.lower() and not user.document.modified
        await user.type("<escape>x")
        assert "s_nop" in user.explorer.tree_pane.text


async def test_code_is_replaced_from_a_file(tmp_path):
    (tmp_path / "code").write_bytes(bytes(8))
    async with exploring("demo:cal") as user:
        await user.type(f":kernel/code<enter>R{tmp_path}/code<enter>")
        assert user.document.get("encoding0/.text") == bytes(8)


async def test_a_raw_copy_that_disagrees_is_flagged_and_mended():
    async with exploring("demo:hsa") as user:
        await user.type(":block_sum/group_segment_fixed_size<enter>e2048<enter>")
        assert "mend" in user.screen and user.document.get("block_sum/.group_segment_fixed_size") == 1024
        await user.type("m")
        assert (
            user.document.get("block_sum/.group_segment_fixed_size") == 2048
            and not user.explorer.workspace.overlays.findings
        )


async def test_a_linked_edit_tells_what_it_does_to_occupancy():
    async with exploring("demo:hsa", (120, 40)) as user:
        await user.type(":saxpy/vgprs<enter>e200<enter>")
        assert "occupancy 8 → 2" in user.screen and "the limit" in user.screen
        await user.type("u")
        assert not user.document.modified


async def test_a_name_applies_at_once_and_is_kept():
    async with exploring("demo:unknown") as user:
        await user.type("]rMY_COUNT<tab>the VGPRs again<tab>LOW=3:0<enter>")
        assert "MY_COUNT" in user.screen and "your name" in user.screen
    assert calview.open("demo:unknown").get("MY_COUNT/LOW") == 7


async def test_read_only_refuses_every_edit():
    async with exploring("demo:cal", read_only=True) as user:
        await user.type(FIND + "x+<tab>12<escape>e")
        assert "read-only" in user.explorer.status.text and not user.document.modified


async def test_the_prompt_shows_both_readings_of_a_listings_word():
    async with exploring("demo:cal") as user:
        await user.type(":A214<enter>e72000005")
        assert "0x044AA205" in user.screen and "0x72000005" in user.screen
