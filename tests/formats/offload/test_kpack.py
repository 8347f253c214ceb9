import os
import shutil

import msgpack
import pytest

import calview
from calview.core.walking import find_all
from calview.formats.model.code_object import CodeObject
from tests.formats.offload.containers import errors_in, kernel_value, noise
from tests.packages import kpack, kpack_marker, read_kpack, zipped
from tests.recipes import recipe
from tests.support import run
from tests.trees import bytes_of, open_data

ARCHIVES = ["plain.kpack", "zstd.kpack"]


@pytest.mark.parametrize("name", ARCHIVES)
def test_each_entry_is_a_code_object(name, cli):
    document = calview.open(recipe(name))
    assert document.node("libhip.so#0/gfx90a").data == recipe("v4.hsaco").read_bytes()
    assert len(document.select("libhip.so/gfx1100/bump")) == 2
    assert cli("targets", recipe(name), "--for", "gfx1100").status == 0
    lacking = cli("targets", recipe(name), "--for", "gfx90a")
    assert lacking.status == 1 and "libhip.so#1 has only gfx1100" in lacking.out


@pytest.mark.parametrize("name", ARCHIVES)
@pytest.mark.parametrize(("key", "value"), [(".name", "b"), (".name", noise(70_000)), (".language", "OpenCL X")])
def test_an_edit_leaves_every_other_entry_as_it_was(name, key, value):
    document, before = calview.open(recipe(name)), read_kpack(recipe(name).read_bytes())
    document.set(f"libhip.so#0/gfx1100/bump/{key}", value)
    after = read_kpack(bytes_of(document))
    assert kernel_value(after["lib/libhip.so#0"].pop("gfx1100"), key) == value
    del before["lib/libhip.so#0"]["gfx1100"]
    assert after == before and not errors_in(document.root)


@pytest.mark.parametrize("name", ARCHIVES)
def test_several_entries_are_swapped_at_once(name):
    document, new = calview.open(recipe(name)), recipe("v5.o").read_bytes()
    document.set("gfx1100", new, all=True)
    assert [entries["gfx1100"] for entries in read_kpack(bytes_of(document)).values()] == [new, new]


@pytest.mark.parametrize(
    ("selector", "value", "reason"),
    [
        ("header/version", 2, "knows only 1"),
        ("header/toc_offset", 1 << 40, "but the archive ends"),
        ("toc/compression_scheme", "lz4", "knows only none and zstd"),
        ("frame_count", 99, "The length of a frame"),
        ("toc/metadata/toc/*#1/gfx1100/ordinal", 7, "there are 3 code objects"),
        ("toc/metadata/toc/*#1/gfx1100/original_size", 100, "unpacks to another size"),
        ("toc/metadata/toc/*#1/gfx1100/original_size", 1 << 40, "limit"),
    ],
)
def test_damage_is_named(selector, value, reason):
    document = calview.open(recipe("zstd.kpack"))
    document.set(selector, value)
    assert reason in errors_in(open_data(bytes_of(document)).root)[0]


@pytest.mark.parametrize("name", ARCHIVES)
def test_retargeting_lists_the_entries_under_the_new_target(name, cli, tmp_path):
    assert cli("retarget", recipe(name), "gfx1101", "-o", tmp_path / "out").status == 0
    data = (tmp_path / "out").read_bytes()
    assert [list(entries) for entries in read_kpack(data).values()] == [["gfx90a:xnack-", "gfx1101"], ["gfx1101"]]
    assert msgpack.unpackb(data[int.from_bytes(data[8:16], "little") :])["gfx_arches"] == ["gfx90a:xnack-", "gfx1101"]
    assert cli("targets", tmp_path / "out", "--for", "gfx1101").status == 0
    twice = cli("retarget", recipe(name), "gfx1100", "--from", "gfx90a:xnack-", "--force", "--dry-run")
    assert twice.status == 2 and "already" in twice.err


def split(folder, *paths, windows=False):
    """A library in lib/ that has a marker, and only a part of its old bundles."""
    (folder / "lib").mkdir(exist_ok=True)
    (folder / "marker").write_bytes(kpack_marker(*paths))
    source, section = ("hip.dll", ".kpackrf") if windows else ("libhip.so", ".rocm_kpack_ref")
    run("llvm-objcopy-22", f"--add-section={section}={folder}/marker", recipe(source), folder / "lib" / source)
    return folder / "lib" / source


@pytest.fixture
def installed(tmp_path):
    """An archive for each of two processors, in a hidden folder. They also hold the code of another library."""
    (tmp_path / ".kpack").mkdir()
    for target, name in (("gfx1100", "v5.hsaco"), ("gfx1201", "v6.hsaco")):
        entries = {target: recipe(name).read_bytes()}
        keys = ("lib/libother.so#0", "lib/libhip.so#0", "lib/libhip.so#1")
        (tmp_path / ".kpack" / f"hip_{target}.kpack").write_bytes(kpack(dict.fromkeys(keys, entries)))
    return tmp_path


@pytest.mark.parametrize("windows", [False, True])
def test_a_split_library_leads_to_its_code(installed, windows, cli):
    library = split(installed, "../.kpack/hip_@GFXARCH@.kpack", windows=windows)
    document = calview.open(library)
    assert document.get("kernel_name") == "lib/libhip.so"
    paths = [f"kpack/bundle{number}/{gpu}" for number in (0, 1) for gpu in ("gfx1100", "gfx1201")]
    assert [image.path for image in find_all(document.root, CodeObject)] == paths
    assert document.node("bundle1/gfx1201").data == recipe("v6.hsaco").read_bytes()
    assert "in all 2 bundles" in cli("targets", library, "--for", "gfx1201").out
    assert cli("targets", library, "--for", "gfx906").status == 1
    assert len(cli("kernels", library, "--json").json) == 8
    assert cli("check", library).status == 0
    with pytest.raises(calview.EditError, match=r"lies in .*hip_gfx1100\.kpack.* lib%2Flibhip\.so#1"):
        document.set("bundle1/gfx1100/bump/lds", 512)


def test_two_split_libraries_differ_where_their_archives_do(installed, tmp_path_factory, cli):
    library = split(installed, "../.kpack/hip_@GFXARCH@.kpack")
    other = shutil.copytree(installed, tmp_path_factory.mktemp("other") / "sdk")
    assert cli("diff", library, other / "lib" / library.name).status == 0
    assert cli("set", other / ".kpack" / "hip_gfx1201.kpack", "libhip.so#1/bump/lds=512", "-i").status == 0
    outcome = cli("diff", library, other / "lib" / library.name)
    assert outcome.status == 1 and "kpack/bundle1/gfx1201/kernels/bump" in outcome.out and "bundle0" not in outcome.out
    assert "Open that archive" in cli("retarget", library, "gfx1101", "--dry-run").err


def test_the_path_counts_from_the_real_file_and_not_from_a_link(installed):
    (installed / "link.so").symlink_to(split(installed, "../.kpack/hip_gfx1100.kpack"))
    assert calview.open(installed / "link.so").get("bundle0/bump/lds") == 256


def test_within_a_wheel_the_path_leads_to_another_member(installed, cli):
    library = split(installed, "../.kpack/hip_@GFXARCH@.kpack")
    files = {f"sdk/{path.relative_to(installed)}": path.read_bytes() for path in (library, *installed.glob(".kpack/*"))}
    assert open_data(zipped(files)).get("libhip.so/file/kpack/bundle0/gfx1201/bump/lds") == 256


def test_a_missing_archive_is_a_finding_with_its_path(installed, cli):
    library = split(installed, "../.kpack/hip_@GFXARCH@.kpack")
    shutil.rmtree(installed / ".kpack")
    wanted = str(installed / ".kpack" / "hip_@GFXARCH@.kpack")
    checked = cli("check", library, "--json")
    assert checked.status == 2 and "missing-file" in checked.out and wanted in checked.out
    for words in (["kernels"], ["targets"], ["targets", "--for", "gfx1100"]):
        outcome = cli(*words, library)
        assert outcome.status == 2 and wanted in outcome.err and "nothing for" not in outcome.out
    assert wanted in calview.open(library).root.notice


def test_an_archive_that_is_missing_beside_others_is_a_note(installed, cli):
    library = split(installed, "../.kpack/hip_gfx942.kpack", "../.kpack/hip_gfx1100.kpack")
    (finding,) = (one for one in cli("check", library, "--json").json if one["rule"] == "missing-archive")
    assert finding["severity"] == "note" and "hip_gfx942.kpack" in finding["message"]


def test_a_marker_leads_to_nothing_but_a_kpack_archive(tmp_path, cli):
    shutil.copy(recipe("v5.hsaco"), tmp_path / "code")
    (tmp_path / "words").write_text("private words")
    os.mkfifo(tmp_path / "pipe")
    outcome = cli("dump", split(tmp_path, "../code", str(tmp_path / "words"), "../pipe", "..", "\0"), "kpack")
    assert outcome.out.count("It is no kpack archive") == 2
    assert "private" not in outcome.out + outcome.err and "bump" not in outcome.out
