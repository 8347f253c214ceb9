import json
import subprocess

import pytest

import calview
from calview.core.walking import find_all
from calview.formats.model.code_object import CodeObject
from calview.formats.offload.compression import METHODS
from tests.formats.offload.containers import HIP, bundle, compressed, errors_in, kernel_value, unbundled
from tests.recipes import recipe
from tests.support import tool
from tests.trees import bytes_of, open_data


def variant(version, method):
    plain = recipe("plain.hipfb").read_bytes()
    payload = recipe("ccob3.hipfb").read_bytes()[32:] if method else None
    return compressed(plain, version, method=method, payload=payload)


def verdict(path):
    command = [tool("clang-offload-bundler-22"), "--type=o", "--list", "--verbose", f"--input={path}"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


@pytest.mark.parametrize("method", [0, 1])
@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("language", ["OpenCL D", "x" * 6000])
def test_an_edit_keeps_the_version_and_renews_the_hash(version, method, language, tmp_path):
    data = variant(version, method)
    document = open_data(data)
    document.set("gfx90a/bump/.language", language)
    edited = bytes_of(document)
    assert edited[:8] == data[:8]
    assert kernel_value(unbundled(edited, HIP + "gfx90a:xnack-", tmp_path), ".language") == language
    assert unbundled(edited, HIP + "gfx1100", tmp_path) == recipe("v5.hsaco").read_bytes()
    assert "Hashes match: Yes" in verdict(tmp_path / "bundle")
    assert open_data(edited).root.hash_is_right
    document.undo()
    assert bytes_of(document) == data


def test_setting_the_same_value_does_not_recompress():
    document = calview.open(recipe("ccob3.hipfb"))
    document.set("gfx1100/bump/lds", 256)
    assert not document.modified


def test_a_wrong_hash_hides_nothing():
    document = calview.open(recipe("ccob2.hipfb"))
    document.set("/header/hash", bytes(8))
    assert document.root.hash_is_right is False
    assert document.get("gfx1100/bump/lds") == 256


def test_the_summary_names_the_targets():
    assert calview.open(recipe("ccob3.hipfb")).root.summary.endswith("version 3, zstd · gfx90a:xnack-, gfx1100")


@pytest.mark.parametrize("alignment", [1, 4096])
def test_bundles_of_every_kind_follow_each_other(alignment):
    parts = [variant(1, 0), variant(1, 1), recipe("plain.hipfb").read_bytes(), variant(3, 1), variant(1, 0)]
    document = open_data(b"".join(part + bytes(-len(part) % alignment) for part in parts))
    assert len(list(find_all(document.root, CodeObject))) == 10
    document.set("bundle1/gfx1100/bump/.language", "x" * 6000)
    document.set("bundle2/gfx1100/bump/.language", "x" * 6000)
    bundles = document.select("bundle*")
    assert [node.data == part for node, part in zip(bundles, parts, strict=True)] == [True, False, False, True, True]
    assert not any(node.offset % alignment for node in bundles)
    assert not errors_in(document.root)


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda plain: compressed(plain, 3, size=1 << 40), "unpacks at most"),
        (lambda plain: compressed(plain, 1, size=1 << 29), "times the compressed size"),
        (lambda plain: compressed(plain, size=100), "unpacks to more"),
        (lambda plain: compressed(plain, size=len(plain) + 1), "unpacks to 17"),
        (lambda plain: compressed(plain)[:-40], "the file ends"),
        (lambda plain: compressed(plain, 1)[:-40], "cut off"),
        (lambda plain: compressed(plain, method=1), "zstd data is damaged"),
        (lambda plain: compressed(plain, method=7), "neither zlib"),
        (lambda plain: b"CCOB\x09" + compressed(plain)[5:], "knows 1 to 3"),
        (lambda plain: compressed(plain[1:]), "other than a bundle"),
        (lambda plain: compressed(bundle({"hip": compressed(plain)})), "only one level"),
    ],
)
def test_what_cannot_be_unpacked_says_why(make, complaint):
    assert complaint in errors_in(open_data(make(recipe("plain.hipfb").read_bytes())).root)[0]


def test_the_bundles_of_one_file_share_its_limit(cli, tmp_path):
    plain = bundle({HIP + "gfx90a:xnack-": bytes_of(calview.open("demo:hsa")) + bytes(30 << 20)})
    (tmp_path / "many").write_bytes(compressed(plain, method=1, payload=next(iter(METHODS[1].packings(plain)))) * 3)
    outcome = cli("check", tmp_path / "many", "--json")
    assert outcome.status == 2
    assert [row["path"] for row in json.loads(outcome.out) if row["rule"] == "limit"] == ["bundle2/payload/limit"]
