"""Kernels that go by two names, and files that have none yet."""

import pytest

from tests.formats.offload.containers import bundle
from tests.recipes import assembled, recipe
from tests.tui.driving import exploring


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("kernels FILE --name Source_N", "k "),
        ("kernels FILE --name sou*name", "k "),
        ("disasm FILE --kernel source_name", "s_endpgm"),
        ("args FILE --kernel source_name --json", "["),
        ("get FILE source_name/vgprs", "8"),
    ],
)
def test_a_kernel_answers_to_the_name_in_its_metadata(words, wanted, cli, tmp_path):
    path = assembled(tmp_path, "gfx906", metadata={".name": "source_name"})
    outcome = cli(*(path if word == "FILE" else word for word in words.split()))
    assert outcome.status == 0 and wanted in outcome.out


@pytest.mark.parametrize("command", ["kernels", "disasm", "flow", "args", "regs"])
def test_a_file_of_intermediate_code_says_why_it_has_no_kernels(command, cli, tmp_path):
    (tmp_path / "spirv").write_bytes(bundle({"hip-spirv64-amd-amdhsa--amdgcnspirv": b"\x03\x02\x23\x07" + bytes(16)}))
    assert "holds only SPIR-V" in cli(command, tmp_path / "spirv").err
    assert "holds only LLVM bitcode" in cli(command, recipe("hip-rdc-new.o")).err
    assert "holds only" not in cli(command, recipe("hip-a.o")).err


async def test_the_list_of_kernels_says_so_too():
    async with exploring(recipe("hip-rdc-old.o"), (140, 30)) as user:
        await user.type("K")
        assert "holds only LLVM bitcode" in user.screen
