import csv
import random
import re

import pytest

from calview.gpu.occupancy import occupancy
from calview.gpu.processors import find_gpu
from tests.support import run, shared_file

LIGHT = {"vgprs": 4, "sgprs": 8, "lds": 0, "workgroup_size": 256, "wave_size": 64, "wgp_mode": False}


def waves_on(cpu, **use):
    return occupancy(find_gpu(cpu), **LIGHT | use)


@pytest.mark.parametrize(
    ("use", "waves", "limited_by", "next_step"),
    [
        ({}, 10, (), ""),
        ({"vgprs": 36}, 7, ("VGPRs",), "4 fewer VGPRs gives 8 waves"),
        ({"sgprs": 81}, 9, ("SGPRs",), "1 fewer SGPR gives 10 waves"),
        ({"lds": 16385}, 3, ("LDS",), "1 fewer byte of LDS gives 4 waves"),
        ({"vgprs": 36, "sgprs": 102}, 7, ("VGPRs", "SGPRs"), "4 fewer VGPRs and 6 fewer SGPRs together give 8 waves"),
        ({"sgprs": 96}, 8, ("SGPRs",), "16 fewer SGPRs gives 10 waves"),
        ({"vgprs": 48, "workgroup_size": 1024}, 5, ("VGPRs",), "16 fewer VGPRs gives 8 waves"),
        (
            {"lds": 40000, "workgroup_size": 1024, "vgprs": 48},
            4,
            ("LDS",),
            "16 fewer VGPRs and 7,232 fewer bytes of LDS together give 8 waves",
        ),
        (
            {"vgprs": 153, "workgroup_size": 672},
            1,
            ("VGPRs",),
            "no work-group of 672 fits; 69 fewer VGPRs gives 3 waves",
        ),
        ({"workgroup_size": 1024}, 8, ("work-group size",), "this work-group size allows no more than 8 waves"),
        ({"lds": 65537}, 0, ("LDS",), "1 fewer byte of LDS gives 1 wave"),
    ],
)
def test_the_limit_and_the_next_step(use, waves, limited_by, next_step):
    found = waves_on("gfx900", **use)
    assert (found.waves, found.limited_by, found.next_step) == (waves, limited_by, next_step)
    assert min(found.by_resource.values()) == waves


@pytest.mark.parametrize("cpu", ["gfx700", "gfx900", "gfx90a", "gfx1030", "gfx1100"])
def test_taking_the_next_step_gives_what_it_says_and_one_less_does_not(cpu):
    chance = random.Random(cpu)
    for _ in range(300):
        use = {"vgprs": chance.randint(1, 256), "sgprs": chance.randint(8, 102), "lds": chance.choice([0, 3000, 20000])}
        launch = {"workgroup_size": chance.choice([64, 192, 256, 672, 1024]), "size_is_required": True}
        before = waves_on(cpu, **use, **launch)
        savings = re.findall(r"([\d,]+) fewer (VGPR|SGPR|byte)", before.next_step)
        if savings:
            names = {"VGPR": "vgprs", "SGPR": "sgprs", "byte": "lds"}
            smaller = use | {names[unit]: use[names[unit]] - int(count.replace(",", "")) for count, unit in savings}
            after = waves_on(cpu, **smaller, **launch)
            assert after.fits and after.waves >= int(before.next_step.split()[-2]) > before.waves
            for name in (names[unit] for _, unit in savings if unit != "SGPR"):
                assert waves_on(cpu, **smaller | {name: smaller[name] + 1}, **launch).by_resource != after.by_resource


@pytest.mark.parametrize("amount", [0, 2**32 - 1, 2**64])
@pytest.mark.parametrize("what", ["vgprs", "sgprs", "lds", "workgroup_size", "wave_size"])
def test_numbers_from_a_damaged_file(what, amount):
    assert 0 <= waves_on("gfx1100", **{what: amount}).waves <= 16


@pytest.mark.parametrize("cpu", ["rv770", "cayman", "gfx1310"])
def test_no_guess_without_a_table(cpu):
    assert waves_on(cpu) is None


def test_the_reference_table():
    with shared_file("facts/hsa/occupancy-check.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) == 985
    for row in rows:
        found = waves_on(
            row["target"],
            vgprs=int(row["vgprs_used_total"]),
            sgprs=int(row["sgprs_used_total"]),
            lds=int(row["lds_bytes"]),
            workgroup_size=int(row["workgroup_size"]),
            wave_size=int(row["wave"]),
            wgp_mode=row["mode"] == "wgp",
        )
        assert found.waves == int(row["model_rounded_lds"]), row


KERNEL = """
__kernel __attribute__((reqd_work_group_size({size}, 1, 1))) void k{number}(__global int *out) {{
  __asm volatile("" ::: "v{vgpr}", "s{sgpr}");
  __local volatile char tile[{lds}];
  if ({lds} > 1) tile[*out] = 1;
}}
"""
# The LDS sizes are whole blocks on every GPU, since clang does not round them.
SHAPES = [
    (64, 30, 10, 1),
    (256, 70, 90, 1),
    (128, 10, 78, 1),
    (192, 5, 5, 10240),
    (1024, 40, 20, 20480),
    (64, 200, 9, 1),
]


@pytest.mark.parametrize(
    ("cpu", "flags"),
    [(cpu, []) for cpu in ("gfx601", "gfx704", "gfx810", "gfx906", "gfx90a", "gfx950", "gfx1012", "gfx1031", "gfx1250")]
    + [("gfx1101", ["-mwavefrontsize64"]), ("gfx1103", []), ("gfx1151", ["-mcumode"]), ("gfx1201", [])],
)
def test_agrees_with_clang(cpu, flags):
    source = "".join(
        KERNEL.format(number=number, size=size, vgpr=vgpr, sgpr=sgpr, lds=lds)
        for number, (size, vgpr, sgpr, lds) in enumerate(SHAPES)
    )
    options = ["-xcl", "-O2", "-w", "-nogpulib", "--target=amdgcn-amd-amdhsa", f"-mcpu={cpu}", *flags]
    assembly = run("clang-22", *options, "-S", "-o-", "-", input=source)

    def figures(name):
        return [int(number) for number in re.findall(rf"^; Kernel info:.*?^; {name}: (\d+)", assembly, re.M | re.S)]

    wave32 = find_gpu(cpu).generation >= 10 and "-mwavefrontsize64" not in flags
    launch = {"wave_size": 32 if wave32 else 64, "wgp_mode": "-mcumode" not in flags}
    uses = zip(SHAPES, figures("NumVgprs"), figures("TotalNumSgprs"), figures("LDSByteSize"), strict=True)
    found = [
        waves_on(cpu, workgroup_size=shape[0], vgprs=vgprs, sgprs=sgprs, lds=lds, **launch).waves
        for shape, vgprs, sgprs, lds in uses
    ]
    assert found == figures("Occupancy")
