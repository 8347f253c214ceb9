import json

import pytest

import calview


@pytest.fixture
def folders(tmp_path):
    """One file is the same, one has changed, one has gone and one has come. The notes are no GPU file."""
    old, new = tmp_path / "old", tmp_path / "new"
    for folder in (old, new):
        (folder / "deep").mkdir(parents=True)
        (folder / "notes.txt").write_text(folder.name)
        calview.open("demo:cal").save(folder / "same.elf")
    document = calview.open("demo:hsa")
    document.save(old / "deep/k.hsaco")
    document.set("saxpy/vgprs", 72)
    document.set("saxpy/code/0x0008", "s_sleep 1")
    document.save(new / "deep/k.hsaco")
    calview.open("demo:unknown").save(old / "gone.elf")
    calview.open("demo:cal").save(new / "come.elf")
    return old, new


def test_files_are_paired_by_their_paths(cli, folders):
    status, out, err = cli("diff", *folders)
    assert [line.split()[:2] for line in out.splitlines() if line[0] != " "] == [
        ["come.elf", "added:"],
        ["deep/k.hsaco"],
        ["gone.elf", "removed:"],
    ]
    assert (status, err) == (1, "Of 4 GPU files, 3 differ.\n") and "  kernels/saxpy  vgprs 5 → 72" in out
    rows = json.loads(cli("diff", *folders, "--json").out)
    assert {(row["file"], row["subject"]) for row in rows} >= {("come.elf", "file"), ("deep/k.hsaco", "code")}
    assert cli("diff", folders[0], folders[0]) == (0, "", "Of 3 GPU files, none differs.\n")


def test_growth_in_any_file_fails(cli, folders):
    assert [cli("diff", *pair, "--fail-on-growth").status for pair in (folders, folders[::-1])] == [1, 0]


def test_a_kernel_or_a_part_is_sought_in_every_file(cli, folders):
    status, out, _ = cli("diff", *folders, "--kernel", "saxpy", "-U0")
    assert status == 1 and "deep/k.hsaco  saxpy" in out and "s_sleep 1\n" in out
    assert cli("diff", *folders, "--kernel", "block_sum").status == 0
    assert "The first folder: No kernel's name" in cli("diff", *folders, "--kernel", "absent").err
    assert cli("diff", *folders, ".vgpr_count").out == (
        "deep/k.hsaco\n  .note/NT_AMDGPU_METADATA/metadata/amdhsa.kernels/saxpy/.vgpr_count  5 → 72\n"
    )
    assert cli("diff", *folders, "absent").status == 2


def test_a_kernel_is_followed_into_another_file(cli, folders):
    (folders[1] / "deep/k.hsaco").rename(folders[1] / "renamed.co")
    assert "renamed.co  saxpy" in cli("diff", *folders, "--kernel", "saxpy").out


def test_a_library_is_known_in_another_version_and_by_its_links(cli, tmp_path):
    for name in ("old/libk.so.1.0", "new/libk.so.1.1"):
        (tmp_path / name).parent.mkdir()
        path = calview.open("demo:hsa").save(tmp_path / name)
        path.with_name("libk.so").symlink_to(path.name)
    assert cli("diff", tmp_path / "old", tmp_path / "new") == (0, "", "Of 1 GPU file, none differs.\n")


def test_a_file_that_cannot_be_judged_stops_no_other(cli, folders):
    (folders[1] / "same.elf").write_text("overwritten")
    status, out, err = cli("diff", *folders, "--resources")
    assert status == 2 and "vgprs 5 → 72" in out and "same.elf holds no code object" in err


def test_a_folder_against_a_file_or_with_nothing_in_it(cli, folders, tmp_path):
    assert cli("diff", folders[0], folders[1] / "same.elf").status == 0
    assert "takes no folders" in cli("diff", *folders, "--patch").err
    (tmp_path / "empty").mkdir()
    assert "Neither folder" in cli("diff", tmp_path / "empty", tmp_path / "empty").err
    assert "no file is in both" in cli("diff", folders[0], tmp_path / "empty", "--fail-on-growth").err
