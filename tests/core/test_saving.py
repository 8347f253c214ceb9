import errno
import os
import signal
import stat
import subprocess
import sys

import pytest

import calview


def patched(path, count=5):
    document = calview.open(path)
    document.set("NUM_GPRS", count)
    return document


def gprs(path):
    return calview.open(path).get("NUM_GPRS")


@pytest.fixture(params=["image", "large_image"])
def file(request):
    return request.getfixturevalue(request.param)


def test_the_mode_and_the_first_original_are_kept(file):
    file.chmod(0o751)
    document = patched(file)
    document.save()
    document.set("NUM_GPRS", 6)
    document.save()
    patched(file, 7).save()
    assert (gprs(file), gprs(f"{file}.orig")) == (7, 3)
    assert stat.S_IMODE(file.stat().st_mode) == 0o751
    assert sorted(os.listdir(file.parent)) == ["image.elf", "image.elf.orig"]


def test_each_build_keeps_its_own_original(file):
    patched(file).save()
    rebuilt = file.read_bytes() + b"rebuilt"
    for count in (6, 7):
        file.unlink()
        file.write_bytes(rebuilt)
        patched(file, count).save()
        patched(file, count + 10).save()
    assert (gprs(f"{file}.orig"), gprs(file)) == (3, 17)
    assert file.with_name("image.elf.orig.2").read_bytes() == rebuilt
    assert sorted(os.listdir(file.parent)) == ["image.elf", "image.elf.orig", "image.elf.orig.2"]


def test_a_touch_is_no_change(file):
    document = patched(file)
    os.utime(file, (1, 1))
    assert gprs(document.save()) == 5
    os.utime(file, (2, 2))
    document.undo()
    assert gprs(document.save()) == 3


def test_a_large_file_rewritten_at_its_old_size_is_no_touch(large_image):
    document = patched(large_image)
    with large_image.open("r+b") as stream:
        stream.seek(16 << 20)
        stream.write(b"x")
    os.utime(large_image, (1, 1))
    with pytest.raises(calview.ChangedOnDiskError):
        document.save()


def test_a_large_file_is_closed_while_it_is_replaced(large_image, monkeypatch):
    document, replace, was_closed = patched(large_image), os.replace, []

    def watching(*paths):
        was_closed.append(document.content.base.stream.closed)
        replace(*paths)

    monkeypatch.setattr(os, "replace", watching)
    document.save()
    assert was_closed == [True] and document.undo() and document.get("NUM_GPRS") == 3


def test_a_symlink_stays_one(image):
    (link := image.with_name("link")).symlink_to(image.name)
    patched(link).save()
    assert link.is_symlink() and gprs(image) == 5


def test_undo_reaches_back_past_a_save(file):
    document = patched(file)
    document.save()
    document.undo()
    assert [(edit.old, edit.new) for edit in document.unsaved_edits()] == [("5", "3")]
    document.save()
    assert gprs(file) == 3


def test_the_second_of_two_instances_is_refused_and_can_save_elsewhere(file):
    first, second = patched(file, 5), patched(file, 6)
    first.save()
    with pytest.raises(calview.ChangedOnDiskError, match="another name"):
        second.save()
    assert (gprs(file), gprs(second.save(file.with_name("other")))) == (5, 6)


def test_a_small_file_is_compared_by_content(image):
    document, status = patched(image), image.stat()
    image.write_bytes(image.read_bytes()[:-1] + b"x")
    os.utime(image, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(calview.ChangedOnDiskError):
        document.save()


def test_a_file_that_was_removed_can_be_written_again_by_name(file):
    document = patched(file)
    file.unlink()
    with pytest.raises(calview.ChangedOnDiskError, match="removed"):
        document.save()
    assert gprs(document.save(file)) == 5


def test_a_large_file_truncated_while_open_is_an_error_and_not_a_crash(large_image):
    document = patched(large_image)
    os.truncate(large_image, 100)
    with pytest.raises(calview.SaveError, match="bytes are gone"):
        document.save(large_image.with_name("other"))
    assert os.listdir(large_image.parent) == ["image.elf"]
    assert [edit.new for edit in document.unsaved_edits()] == ["5"]


def test_a_device_is_written_to_and_not_replaced():
    patched("demo:cal").save(os.devnull)
    assert stat.S_ISCHR(os.stat(os.devnull).st_mode)


@pytest.mark.parametrize("call", ["open", "fsync", "replace"])
@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_failure_loses_neither_the_file_nor_the_edits(file, monkeypatch, call, code):
    before, document = file.read_bytes(), patched(file)

    def fail(*_):
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch, pytest.raises(calview.SaveError, match=r"Cannot write .*(space|read-only)"):
        patch.setattr(os, call, fail)
        document.save()
    assert file.read_bytes() == before and os.listdir(file.parent) == ["image.elf"]
    assert gprs(document.save()) == 5


def test_a_write_that_runs_out_of_room_part_way(file):
    """The limit on file size fails a real write, as a full disk does."""
    before = file.read_bytes()
    command = f"ulimit -f 2; exec {sys.executable} -B -m calview set {file} NUM_GPRS=5 -i"
    done = subprocess.run(["sh", "-c", command], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "too large" in done.stderr
    assert file.read_bytes() == before and os.listdir(file.parent) == ["image.elf"]


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_kill_at_any_step_leaves_the_file_wholly_old_or_wholly_new(file):
    old, outcomes = file.read_bytes(), set()
    new = patched(file).content.read(0, len(old))
    original = file.with_name("image.elf.orig")
    for step in range(1, 1000):
        for leftover in file.parent.iterdir():
            leftover.unlink()
        file.write_bytes(old)
        survived = _save_until_killed(patched(file), step)
        now = file.read_bytes()
        assert now in (old, new)
        assert original.read_bytes() == old if original.exists() else now == old
        outcomes.add(now == new)
        if survived:
            break
    assert survived and step > 5 and outcomes == {False, True}


def _save_until_killed(document, step):
    """Kills a child process just before its n-th call that changes the disk."""
    changing = ("open", "write", "copy_file_range", "chmod", "fsync", "link", "replace", "unlink")
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    left = [step]

    def count(frame, event, function):
        if event == "c_call" and function.__name__ in changing:
            left[0] -= 1
            if not left[0]:
                os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.setprofile(count)
        document.save()
        os._exit(0)
    finally:
        os._exit(1)
