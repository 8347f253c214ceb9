import zipfile

import pytest

import calview
from calview.formats.offload.zip_directory import ZipDirectory
from tests.formats.offload.containers import errors_in
from tests.packages import zipped
from tests.recipes import recipe
from tests.trees import open_data
from tests.tui.driving import exploring

LIBRARIES = ("libhip.so", "hip.dll", "libhip.a", "zstd.kpack", "v6.hsaco", "host.o")


def files():
    found = {f"pkg/lib/{name}": recipe(name).read_bytes() for name in LIBRARIES}
    return found | {"pkg/__init__.py": "print()\n" * 9000, "pkg/empty": "", "pkg-1.0.dist-info/WHEEL": "Tag: any\n"}


@pytest.fixture
def wheel(tmp_path):
    (tmp_path / "pkg.whl").write_bytes(zipped(files()))
    return tmp_path / "pkg.whl"


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])
@pytest.mark.parametrize("command", ["targets", "kernels"])
def test_a_wheel_gives_the_same_rows_as_its_unpacked_members(command, method, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pkg.whl").write_bytes(zipped(files(), method))
    zipfile.ZipFile("pkg.whl").extractall()

    def rows(path, place):
        found = cli(command, path, "--json").json
        ignored = dict.fromkeys(("file", "path", "bundle", "offset"))
        return sorted(str((place(row), row | ignored)) for row in found)

    unpacked = rows("pkg", lambda row: f"{row['file']}/file/{row['path']}".rstrip("/"))
    assert rows("pkg.whl", lambda row: row["path"]) == unpacked and len(unpacked) > 15


def test_it_answers_whether_a_package_runs_on_a_gpu(cli, tmp_path):
    (tmp_path / "w").write_bytes(zipped({name: recipe(name).read_bytes() for name in ("libhip.so", "hip.dll")}))
    assert "in all 5 bundles" in cli("targets", tmp_path / "w", "--for", "gfx1100").out
    lacking = cli("targets", tmp_path / "w", "--for", "gfx942")
    assert lacking.status == 1 and "bundle0 has only" in lacking.out
    assert "hip.dll/file/.hip_fat/bundle1 likewise" in lacking.out


@pytest.mark.parametrize("words", ["targets", "kernels", "check", "regs", "disasm"])
def test_only_members_that_may_hold_code_are_unpacked(words, wheel, cli, monkeypatch):
    unpacked, verified = [], ZipDirectory._verified
    monkeypatch.setattr(ZipDirectory, "_verified", lambda *given: unpacked.append(given[1].path) or verified(*given))
    assert cli(words, wheel).status == 0
    assert sorted(unpacked) == sorted(f"pkg/lib/{name}" for name in LIBRARIES)


def test_an_edit_says_to_extract_first_and_that_works(wheel, cli, tmp_path):
    refused = cli("set", wheel, "pkg/lib/libhip.so/gfx906/third/lds=8", "--dry-run")
    assert refused.status == 2 and "calview extract FILE pkg/lib/libhip.so -o OUT" in refused.err
    assert cli("extract", wheel, "pkg/lib/libhip.so", "-o", tmp_path / "out").status == 0
    assert (tmp_path / "out").read_bytes() == recipe("libhip.so").read_bytes()
    with pytest.raises(calview.EditError, match="does not write zip"):
        calview.open(wheel).set("@0:1", b"Q")


def test_no_name_of_a_member_leads_out_of_the_folder_extracted_to(cli, tmp_path):
    names = ("../../up.hsaco", "/root.hsaco", "a\\b.hsaco", "deep/" * 100 + "k.hsaco")
    (tmp_path / "z").write_bytes(zipped(dict.fromkeys(names, recipe("v5.hsaco").read_bytes())))
    rows = cli("extract", tmp_path / "z", "-o", f"{tmp_path}/out/", "--json").json
    assert sorted(row["output"] for row in rows) == sorted(map(str, (tmp_path / "out").iterdir())) and len(rows) == 4


def test_a_zip_with_no_device_code_says_so():
    root = open_data(zipped({"a/": "", "a/b.txt": "text", "host.o": recipe("host.o").read_bytes()})).root
    assert root.summary == "zip archive · 2 files" and root.notice.startswith("No member") and not errors_in(root)


def test_a_damaged_member_hides_no_other(wheel, cli):
    data = bytearray(wheel.read_bytes())
    data[calview.open(wheel).node("pkg/lib/libhip.so").end - 20] ^= 0x55
    wheel.write_bytes(data)
    outcome = cli("targets", wheel)
    assert outcome.status == 2 and "pkg/lib/libhip.so" in outcome.err and "damaged" in outcome.err
    assert "v6.hsaco" in outcome.out


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: zipped(files())[:-300], "may be cut short"),
        (lambda: zipped(files(), zipfile.ZIP_BZIP2), "reads only deflate"),
        (lambda: zipped({"libhip-thin.a": recipe("libhip-thin.a").read_bytes()}), "host.o in this archive"),
    ],
)
def test_what_cannot_be_read_is_never_taken_for_no_code(make, reason, cli, tmp_path):
    (tmp_path / "z").write_bytes(make())
    outcome = cli("targets", tmp_path / "z", "--for", "gfx1100")
    assert outcome.status == 2 and reason in outcome.err and "nothing for" not in outcome.out


def test_zips_within_zips_share_one_allowance(monkeypatch):
    monkeypatch.setattr("calview.formats.offload.allowance.LARGEST_UNPACKED", 1 << 20)
    monkeypatch.setattr("calview.formats.offload.allowance.RATIO_FREE_SIZE", 1 << 20)
    inner = zipped({"k": recipe("v5.hsaco").read_bytes() + bytes(400_000)})
    errors = errors_in(open_data(zipped(dict.fromkeys("abc", inner))).root)
    assert "which is the limit for a file of this size" in errors[0]


async def test_the_explorer_opens_on_a_library_and_goes_into_it(wheel):
    async with exploring(wheel, (120, 30)) as user:
        assert user.path == "pkg/lib/libhip.so" and "wheel" in user.screen
        await user.type(":libhip.so/gfx906/third/lds<enter>e8<enter>")
        assert user.path.endswith("thirdPi/lds") and "Extract the file first" in " ".join(user.screen.split())
