import pytest
from hypothesis import given
from hypothesis import strategies as st

import calview
from calview.core.paths import quote, unquote
from calview.core.search import Query, walk_from
from calview.core.text import decode_text
from calview.core.walking import find_place, walk
from tests.recipes import recipe

RESOURCES = "encoding0/notes/PROGINFO/SQ_PGM_RESOURCES_PS"


@pytest.fixture(scope="module")
def cal():
    return calview.open("demo:cal")


@pytest.fixture(scope="module")
def hsa():
    return calview.open("demo:hsa")


@pytest.mark.parametrize(
    "selector",
    [
        RESOURCES,
        f"/{RESOURCES}/",
        "sq_pgm_resources_ps",
        "0xA214",
        "0x0000a214",
        "A214",
        "programinfo/*RESOURCES_PS",
        "kernel/0xa214",
    ],
)
def test_ways_to_name_a_register(cal, selector):
    assert cal.node(selector).path == RESOURCES


def test_a_direct_child_is_taken_without_looking_deeper(hsa):
    assert hsa.node("saxpy/VGPRS").path == "kernels/saxpy/vgprs"
    assert hsa.node("saxpy/COMPUTE_PGM_RSRC1/VGPRS").path == ".rodata/saxpy.kd/COMPUTE_PGM_RSRC1/VGPRS"
    assert hsa.get("saxpy/.name") == "saxpy"


def test_what_a_view_repeats_is_matched_once(hsa):
    assert len(hsa.select("COMPUTE_PGM_RSRC1")) == len(hsa.select("*/COMPUTE_PGM_RSRC1")) == 2


def test_symbols_are_entered_only_when_named(hsa):
    with pytest.raises(calview.SelectorError):
        hsa.select("st_size")
    assert hsa.get(".symtab/saxpy.kd/st_size") == 64


def test_several_matches_are_listed_and_none_gets_a_suggestion(hsa):
    with pytest.raises(calview.SelectorError, match=r"matches 2 nodes.*\n.*saxpy.*\n.*block_sum"):
        hsa.node(".vgpr_count")
    with pytest.raises(calview.SelectorError, match=r"Did you mean \.vgpr_count"):
        hsa.node("saxpy/.vgpr_cuont")


def test_siblings_of_one_name_are_numbered():
    document = calview.open("demo:cal")
    document.insert("0xA214", "0xA214=9")
    assert [document.get(selector) for selector in (RESOURCES, "0xA214@1", "0xA214@2")] == [0x72000003, 0x72000003, 9]
    assert len(document.select("SQ_PGM_RESOURCES_PS")) == 2


@given(st.binary(max_size=12))
def test_any_name_makes_one_harmless_part_of_a_path(raw):
    part = quote(decode_text(raw))
    assert unquote(part) == decode_text(raw)
    assert part.isprintable() and not set(part) & set("/*=@ ")


def test_a_range_of_bytes(cal):
    assert cal.get("@1:3") == b"ELF"
    assert cal.get("0xA214/@4:4") == bytes.fromhex("03000072")
    with pytest.raises(calview.SelectorError, match="past the end"):
        cal.get("0xA214/@4:5")


def test_a_place_is_an_offset_if_it_can_be_and_else_a_selector(cal):
    assert find_place(cal.root, hex(cal.node("NUM_GPRS").offset)).name == "NUM_GPRS"
    assert find_place(cal.root, "0xA214").path == RESOURCES
    with pytest.raises(calview.SelectorError, match="last offset"):
        find_place(cal.root, "0x999999")


@pytest.mark.parametrize("text", ["resources", "PGM resources", "a214", "0x72000003", "1912602627"])
def test_search_finds_names_keys_and_values(cal, text):
    assert RESOURCES in [node.path for node in walk(cal.root) if Query(text).matches(node)]


@pytest.mark.parametrize(
    "text", ["saxpy", "vgpr", "global_buffer", "wave64", "s_endpgm", "40", "flush_none", "true", "1024 bytes"]
)
def test_skipping_subtrees_loses_no_match(hsa, text):
    query = Query(text)
    everywhere = {node.path for node in walk(hsa.root) if query.matches(node)} - {"/"}
    found = [node.path for node in walk_from(hsa.node("block_sum/.sgpr_count"), query.may_be_in) if query.matches(node)]
    assert sorted(found) == sorted(everywhere)


@pytest.mark.parametrize("selector", ["vgprs", "*/vgprs", "*/VGPRS"])
def test_a_count_is_not_matched_together_with_its_raw_field(hsa, selector):
    assert [node.path for node in hsa.select(selector)] == ["kernels/saxpy/vgprs", "kernels/block_sum/vgprs"]


def test_a_link_answers_to_its_name_when_nothing_else_does(cal):
    assert cal.node("code").owner.path == "encoding0/.text"


@pytest.mark.parametrize("name", ["third", "third(int*)", "_Z5thirdPi"])
def test_a_kernel_answers_to_its_demangled_name(name):
    assert calview.open(recipe("libhip.so")).node(f"gfx906/{name}").name == "_Z5thirdPi"
