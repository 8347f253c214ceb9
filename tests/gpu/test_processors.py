import re
import struct
import subprocess

import pytest

from calview.core.errors import CalviewError
from calview.gpu.cal_machines import D_MACHINE, cal_machine, container_gpu, container_machines, d_machine_of
from calview.gpu.processors import all_gpus, family_gpus, find_gpu, gpu_by_isa_version, gpu_by_mach
from tests.support import corpus_file, run


@pytest.mark.parametrize(
    ("text", "label", "family"),
    [
        ("bonaire", "Bonaire (gfx704)", "gfx7"),
        ("gfx704", "Bonaire (gfx704)", "gfx7"),
        (" CAPE_verde ", "Cape Verde (gfx601)", "gfx6"),
        ("iceland", "Iceland (gfx802)", "gfx8"),
        ("gfx802", "gfx802", "gfx8"),
        ("rv770", "RV770 (R700)", "r700"),
        ("rv610", "RV610 (R600)", "r600"),
        ("r700", "R700", "r700"),
        ("barts", "Barts (Evergreen)", "evergreen"),
        ("aruba", "Aruba (Cayman)", "cayman"),
        ("northern islands", "Northern Islands (Cayman)", "cayman"),
        ("si", "SI (gfx6)", "gfx6"),
        ("rdna2", "RDNA 2 (gfx10.3)", "gfx10.3"),
        ("cdna2", "CDNA 2 (gfx90a)", "gfx9.4"),
        ("gfx90a:xnack-", "gfx90a", "gfx9.4"),
        ("amdgcn-amd-amdhsa--gfx10-3-generic", "gfx10-3-generic", "gfx10.3"),
    ],
)
def test_names_are_forgiven(text, label, family):
    assert (find_gpu(text).label, find_gpu(text).family) == (label, family)


def test_every_name_leads_to_its_own_gpu():
    for gpu in all_gpus() + family_gpus():
        assert {find_gpu(name) for name in (gpu.name, gpu.chip, *gpu.aliases)} == {gpu}


@pytest.mark.parametrize(
    ("text", "hint"), [("bonair", "Did you mean Bonaire"), ("", "Give a processor"), ("\x1b[2J", r"\\x1b")]
)
def test_an_unknown_name_gets_a_hint(text, hint):
    with pytest.raises(CalviewError, match=hint):
        find_gpu(text)


def test_numbers_and_features_are_llvms(tmp_path):
    both_streams = {"capture_output": False, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    listing = run("clang-22", "--target=amdgcn", "-nogpulib", "--print-supported-cpus", **both_streams)
    known = re.findall(r"^\s+(gfx\S+)", listing, re.M)
    assert len(known) > 40
    for name in known:
        output = tmp_path / "empty.o"
        run("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={name}", "-filetype=obj", "-o", output, input="")
        (flags,) = struct.unpack_from("<I", output.read_bytes(), 48)
        gpu = gpu_by_mach(flags & 0xFF)
        assert gpu.name == name
        assert ("xnack" in gpu.features, "sramecc" in gpu.features) == (bool(flags & 0x300), bool(flags & 0xC00))


@pytest.mark.parametrize(
    ("version", "name", "xnack"),
    [
        ((7, 0, 0), "gfx700", None),
        ((8, 0, 0), "gfx802", None),
        ((9, 0, 1), "gfx900", True),
        ((9, 0, 12), "gfx90c", None),
    ],
)
def test_isa_versions(version, name, xnack):
    found = gpu_by_isa_version(*version)
    assert (found.gpu.name, found.xnack) == (name, xnack)


@pytest.mark.parametrize("version", [(0, 0, 0), (1, 0, 0), (1, 10, 0), (10, 0, 16), (9, 9, 9), (2**32 - 1,) * 3])
def test_other_isa_versions_stay_unknown(version):
    assert gpu_by_isa_version(*version) is None


def test_cal_numbers():
    assert all(container_gpu(number) for number in container_machines())
    assert container_gpu(0x3FF).label == "Cape Verde (gfx601)"
    assert (cal_machine(9).label, cal_machine(10).kind) == ("Cypress", "il")
    assert cal_machine(31) is container_gpu(2002) is d_machine_of(find_gpu("evergreen")) is None
    assert (cal_machine(13).label, cal_machine(13).origin.confidence) == ("Juniper", "inferred")
    assert [d_machine_of(find_gpu(name)) for name in ("rv770", "pitcairn", "verde", "tonga")] == [4, 27, 28, 42]
    assert D_MACHINE.parse("rv770", 32) == 4


def test_containers_name_the_device_of_their_metadata():
    compared = 0
    for path in corpus_file(".").iterdir():
        data = path.read_bytes()
        device, machine = re.search(rb";device:(\w+)", data), int.from_bytes(data[18:20], "little")
        if device and machine in container_machines():
            assert container_gpu(machine) == find_gpu(device[1].decode()), path.name
            compared += 1
    assert compared > 20


@pytest.mark.parametrize(
    ("product", "name"),
    [
        ("AMD Radeon RX 7900 XTX", "gfx1100"),
        ("6700xt", "gfx1031"),
        ("Radeon PRO W7700", "gfx1101"),
        ("AMD Instinct MI300X", "gfx942"),
    ],
)
def test_a_gpu_goes_by_the_name_on_its_box(product, name):
    assert find_gpu(product).name == name
