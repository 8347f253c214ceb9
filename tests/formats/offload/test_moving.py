"""Bundles that outgrow their padding. The system's own loader is the judge, with a stand-in for the HIP runtime."""

import os
import platform
import re
import shutil
import sys
from functools import cache

import pytest

import calview
from calview.core.errors import NoRoomError
from calview.core.walking import find_all, locate
from calview.formats.model.code_object import CodeObject
from calview.reports.check import check_document
from tests.formats.offload.containers import HIP, errors_in, kernel_value, noise, unbundled
from tests.recipes import recipe
from tests.support import run
from tests.trees import bytes_of, open_data

pytestmark = pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs x86-64 Linux")

# It writes out each bundle that it is given, from memory, as 0.bundle and so on.
RUNTIME = r"""
#include <stdint.h>
#include <stdio.h>
#include <string.h>
static uint64_t word(const char *at) { uint64_t value; memcpy(&value, at, 8); return value; }
void *__hipRegisterFatBinary(const char *wrapper) {
  static int count;
  const char *bundle = (const char *)word(wrapper + 8), *row = bundle + 32;
  uint64_t size = 0;
  if (!memcmp(bundle, "CCOB", 4)) size = word(bundle + 8);
  else for (uint64_t left = word(bundle + 24); left; left--, row += 24 + word(row + 16))
    if (word(row) + word(row + 8) > size) size = word(row) + word(row + 8);
  char name[32];
  sprintf(name, "%d.bundle", count++);
  FILE *file = fopen(name, "wb");
  fwrite(bundle, 1, size, file);
  fclose(file);
  return &count;
}
void __hipUnregisterFatBinary(void) {}
void __hipRegisterFunction(void) {}
void __hipPopCallConfiguration(void) {}
void hipLaunchKernel(void) {}
"""
# Touching all of the zeroed data shows that the new segment lies clear of it.
MAIN = """
#include <string.h>
char zeroed[300000];
int main(void) { memset(zeroed, 1, sizeof zeroed); return zeroed[9] - 1; }
"""
KERNELS = ("first", "third", "second")
LINKS = {
    "library": "-shared",
    "library by lld": "-shared -fuse-ld=lld",
    "library with packed relocations": "-shared -Wl,-z,pack-relative-relocs",
    "program": "-pie",
    "program with packed relocations": "-pie -fuse-ld=lld -Wl,-z,pack-relative-relocs",
    "program at a fixed address": "-no-pie",
}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """Links the three HIP objects, and gives a function that loads a file and returns the bundles it registers."""
    folder = tmp_path_factory.mktemp("hosts")
    (folder / "runtime.c").write_text(RUNTIME)
    (folder / "main.c").write_text(MAIN)
    run("clang-22", "-shared", "-fPIC", "runtime.c", "-o", "libruntime.so", cwd=folder)
    run("clang-22", "-c", "-fPIC", "main.c", cwd=folder)
    run("clang-22", "main.o", "-o", "loader", cwd=folder)

    @cache
    def linked(flags, *objects):
        output = folder / f"host{linked.cache_info().misses}"
        objects = objects or [recipe(name) for name in ("hip-a.o", "hip-c.o", "hip-b.o")]
        runtime = (f"-L{folder}", "-lruntime", f"-Wl,-rpath,{folder}")
        run("clang-22", *flags.split(), folder / "main.o", *objects, *runtime, "-o", output)
        return output

    def registered(path, is_library):
        command, preload = (folder / "loader", str(path)) if is_library else (path, "")
        run(str(command), cwd=path.parent, env=os.environ | {"LD_PRELOAD": preload})
        return [(path.parent / f"{number}.bundle").read_bytes() for number in range(3)]

    linked.registered = registered
    return linked


def grow(document, kernel, size):
    return document.set(f"gfx906/{kernel}/.name", noise(size))


def bundles_in(document):
    return [document.node(f".hip_fatbin/bundle{number}").data for number in range(3)]


def paths_in(document):
    return [image.path for image in find_all(document.root, CodeObject)]


@pytest.mark.parametrize("flags", LINKS.values(), ids=LINKS)
def test_a_grown_file_loads_and_registers_the_new_code(host, flags, tmp_path):
    path = shutil.copy(host(flags), tmp_path / "host")
    paths = paths_in(calview.open(path))
    # A later bundle first, so that the others come in before it and move it on. Then one there grows, and shrinks.
    for kernel, size in (("second", 200_000), ("first", 9_000), ("third", 30_000), ("first", 50_000), ("first", 5)):
        document = calview.open(path)
        (edit,) = grow(document, kernel, size)
        document.save()
        given = host.registered(path, "-shared" in flags)
        assert given == bundles_in(document)
        code_object = unbundled(given[KERNELS.index(kernel)], HIP + "gfx906", tmp_path)
        assert kernel_value(code_object, ".name") == noise(size) == document.get(edit.path)
        assert paths_in(document) == paths and not errors_in(document.root)
    before, after = (run("llvm-readelf-22", "-l", file).count(" LOAD ") for file in (host(flags), path))
    assert after == before + 1


@pytest.mark.parametrize("kernel", ["first", "second"])
@pytest.mark.parametrize("flags", ["", "--offload-compress"])
def test_llvm_lists_a_moved_bundle_once(kernel, flags, tmp_path):
    objects = [recipe("hip-c.o")] * 2 if flags else [recipe("hip-a.o"), recipe("hip-b.o")]
    run("ld.lld-22", "-shared", "--allow-multiple-definition", *objects, "-o", tmp_path / "library")
    document = calview.open(tmp_path / "library")
    document.set(f"bundle{int(kernel == 'second')}/gfx906/.name", noise(20_000))
    document.save()
    run("llvm-objdump-22", "--offloading", "library", cwd=tmp_path)
    extracted = sorted((path.read_bytes() for path in tmp_path.glob("library.*gfx*")), key=len)
    listed = sorted((image.data for image in find_all(document.root, CodeObject)), key=len)
    assert list(map(len, extracted)) == list(map(len, listed))
    # From a compressed bundle, LLVM 22 writes files of the right sizes but with the wrong bytes.
    assert flags or sorted(extracted) == sorted(listed)
    assert document.root.summary == "host library · X86_64 · 2 bundles"


def test_llvm_strip_is_safe_and_the_segment_is_used_again_after_it(host, tmp_path):
    path = shutil.copy(host("-shared"), tmp_path / "host")
    for size in (9_000, 90_000):
        document = calview.open(path)
        grow(document, "first", size)
        document.save()
        assert host.registered(path, True) == bundles_in(document)
        run("llvm-strip-22", path)
        assert host.registered(path, True) == bundles_in(document)


def test_the_user_is_warned_of_strip_when_a_bundle_moves(cli, tmp_path):
    moved = cli("set", recipe("libhip.so"), f"gfx906/first/.name={noise(9000)}", "-o", tmp_path / "moved")
    assert moved.status == 0 and re.search("warning: .* GNU strip", moved.err)
    assert "strip" not in cli("set", recipe("libhip.so"), "gfx906/first/.name=f", "--dry-run").err
    found = [one for one in check_document(calview.open(tmp_path / "moved").root) if one and "strip" in one.message]
    assert [one.severity for one in found] == ["note"]


def test_a_moved_bundle_owns_its_bytes_and_leaves_no_code_behind():
    original = recipe("libhip.so").read_bytes()
    document = open_data(original)
    old_code = document.node("gfx906/first").nearest(CodeObject).data
    grow(document, "first", 9000)
    field = document.node("bundle0/gfx1100/header/e_flags")
    assert locate(document.root, field.offset).path.startswith(field.path)
    assert old_code not in bytes_of(document)
    document.undo()
    assert bytes_of(document) == original


def test_a_symbol_that_names_the_bundle_follows_it(host, tmp_path):
    """With -fgpu-rdc, every source file's record points at one exported symbol."""
    record = '.section .hipFatBinSegment,"aw"\n1: .long 0x48495046, 1\n.quad __hip_fatbin, 0\n'
    register = '.text\n2: lea 1b(%rip), %rdi\njmp __hipRegisterFatBinary@PLT\n.section .init_array,"aw"\n.quad 2b\n'
    bundle = f'.section .hip_fatbin,"a"\n.globl __hip_fatbin\n__hip_fatbin: .incbin "{recipe("hip-device.hipfb")}"\n'
    (tmp_path / "rdc.s").write_text(bundle + (record + register) * 3 + '.section .note.GNU-stack,""\n')
    document = calview.open(host("-shared", tmp_path / "rdc.s"))
    grow(document, "first", 9000)
    assert host.registered(document.save(tmp_path / "host"), True) == [document.node("bundle0").data] * 3


def test_an_unlinked_object_simply_grows(host, tmp_path):
    run("ld.lld-22", "-r", *map(recipe, ("hip-a.o", "hip-c.o", "hip-b.o")), "-o", tmp_path / "all.o")
    document = calview.open(tmp_path / "all.o")
    for kernel in KERNELS:
        grow(document, kernel, 9000)
    document.save()
    library = shutil.copy(host("-shared", tmp_path / "all.o"), tmp_path / "host")
    assert host.registered(library, True) == bundles_in(document)
    assert len(document.select("/.hip_fatbin")) == 1


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda data: data + b"a signature", "no section claims"),
        (lambda data: data.replace(b".hipFatBinSegment", b".someOtherSection"), "no record in"),
    ],
)
def test_a_move_that_would_not_be_safe_is_refused(spoil, reason):
    document = open_data(spoil(recipe("libhip.so").read_bytes()))
    with pytest.raises(NoRoomError, match=reason):
        grow(document, "first", 9000)
    assert not document.modified
