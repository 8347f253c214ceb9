"""Whether a file will load and launch gets one answer, from every command that is asked."""

import pytest
import yaml

import calview
import calview.api
from calview.core.content import Content
from calview.core.walking import walk
from calview.formats.model.kernel import Amount
from calview.formats.model.settings import Settings
from tests.recipes import NAMES, assembled, recipe
from tests.reports.planting import edited, findings, opened
from tests.support import run
from tests.trees import bytes_of

KERNEL_KEYS = [
    *(".name", ".symbol", ".kernarg_segment_size", ".kernarg_segment_align", ".group_segment_fixed_size"),
    *(".private_segment_fixed_size", ".wavefront_size", ".sgpr_count", ".vgpr_count", ".max_flat_workgroup_size"),
    *(".language", ".args", ".sgpr_spill_count", ".args/0/.size", ".args/0/.offset", ".args/0/.value_kind"),
    ".args/0/.type_name",
]


def llvm_accepts(path):
    printed = run("llvm-readelf-22", "--notes", path)
    if "Invalid AMDGPU Metadata" in printed:
        return False
    return bool(yaml.safe_load(printed.partition("---")[2].partition("\n...")[0]))


@pytest.mark.parametrize("key", ["amdhsa.version", "amdhsa.target", *(f"fill/metadata/{key}" for key in KERNEL_KEYS)])
def test_a_key_is_required_if_llvms_verifier_requires_it(key, tmp_path):
    document = opened("v5.hsaco")
    document.remove(key)
    errors = [one for one in findings(document) if one.rule == "metadata"]
    assert llvm_accepts(document.save(tmp_path / "out")) == (not errors)
    assert all(key.rpartition("/")[2] in one.message for one in errors)


def test_every_command_gives_the_verdict(cli, tmp_path):
    broken = tmp_path / "broken"
    assert "no such setting" in cli("set", recipe("v5.hsaco"), "e_flags/xnack=on", "-o", broken).err
    for outcome in (cli("check", broken), cli("targets", broken, "--for", "gfx1100")):
        assert outcome.status == 1 and "no such setting" in outcome.out


def test_the_version_stands_beside_its_number():
    assert opened("v6.hsaco").node("EI_ABIVERSION").summary == "V6"
    assert not opened("pal-3.elf").node("EI_ABIVERSION").summary


@pytest.mark.parametrize(("name", "words"), [("v5.o", "must be linked"), ("stripped.hsaco", "LOADER_USE_DYNSYM")])
def test_a_sound_file_that_does_not_load_as_it_is_gets_a_remark(cli, name, words):
    gpu = opened(name).root.gpu.name
    for outcome in (cli("check", "--strict", recipe(name)), cli("targets", recipe(name), "--for", gpu)):
        assert outcome.status == 0 and words in outcome.err


def test_an_undefined_symbol_is_named(tmp_path):
    source = "extern float missing(float); kernel void k(global float *p) { p[0] = missing(p[1]); }"
    flags = ("-xcl", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-O2", "-fvisibility=default", "-c")
    run("clang-22", *flags, "-", "-o", tmp_path / "k.o", input=source)
    run("ld.lld-22", "-shared", tmp_path / "k.o", "-o", tmp_path / "k")
    assert findings(calview.open(tmp_path / "k.o")) == []
    document = calview.open(tmp_path / "k")
    (finding,) = findings(document)
    assert finding.severity == "warning" and "needs missing," in finding.message
    document.set(f"{finding.path}/r_info", document.get(f"{finding.path}/r_info") + 1)
    assert "R_AMDGPU_REL32 is no relocation" in findings(document)[0].message


@pytest.mark.parametrize(("metadata", "status"), [({".reqd_workgroup_size": [1024, 1, 1]}, 1), ({}, 0)])
def test_a_work_group_that_no_longer_fits(cli, tmp_path, metadata, status):
    path = assembled(tmp_path, "gfx942", metadata=metadata | {".max_flat_workgroup_size": 1024})
    assert "warning" not in cli("set", path, "k/vgprs=128", "-i").err
    assert "128 fewer VGPRs gives 4 waves" in cli("set", path, "k/vgprs=256", "-i").err
    outcome = cli("check", "--strict", path)
    assert outcome.status == status and "1024" in outcome.out
    assert cli("kernels", path, "--json").json[0]["occupancy"] == (0 if status else 2)


def test_fewer_sgprs_than_a_wave_starts_with(tmp_path):
    preload = {"user_sgpr_kernarg_segment_ptr": 1, "kernarg_size": 64, "user_sgpr_kernarg_preload_length": 14}
    document = calview.open(assembled(tmp_path, "gfx942", descriptor=preload, metadata={".kernarg_segment_size": 64}))
    assert findings(document) == []
    document.set("k/sgprs", 9)
    (finding,) = findings(document)
    assert (finding.severity, finding.mend) == ("error", (("kernels/k/sgprs", "17"),))


@pytest.mark.parametrize("name", ["demo:cal", "demo:unknown", *(name for name in NAMES if "lib" not in name)])
def test_setting_a_value_to_what_it_is_changes_nothing(name):
    document = opened(name)
    for node in walk(document.root, lambda node: node.size < 1 << 16):
        if node.editable and node.size < 1 << 12:
            writes = node.encode(node.owner.spell(node.value) if isinstance(node, Amount) else node.exact_text)
            content = node.source.content
            assert content.spliced(splice for write in writes for splice in write.splices) is content, node.path


def test_pal_3_gets_its_lds_in_whole_granules():
    document = edited("pal-3.elf", "cs/lds=1000")
    assert document.get(".cs/.lds_size") == 1024 and findings(document) == []
    document.set(".cs/.lds_size", 1000)
    (finding,) = findings(document)
    assert "down to 512" in finding.message and finding.mend[0][1] == "1024"


def test_a_terascale_work_group_must_fit_in_the_gprs():
    spec = {"gpu": "cypress", "stage": "compute", "gprs": 64, "group_size": [256, 1, 1], "code": []}
    assert findings(calview.api.open_content("", Content(calview.build(spec)), Settings())) == []
    document = calview.api.open_content("", Content(calview.build(spec | {"gprs": 65})), Settings())
    assert [(one.rule, one.severity) for one in findings(document)] == [("launch", "error")]


def test_build_warns_as_set_does(cli, tmp_path):
    spec = cli("spec", "demo:unknown").out.replace("first_sgpr = 4", "first_sgpr = 3").encode()
    outcome = cli("build", "-", "-o", tmp_path / "out", stdin=spec)
    assert outcome.status == 0 and "both go into s3" in outcome.err


@pytest.mark.parametrize(("gpu", "status"), [("pitcairn", 0), ("bonaire", 0), ("fiji", 2), ("cypress", 2)])
def test_build_keeps_to_the_instruction_set_of_the_code(cli, tmp_path, gpu, status):
    outcome = cli("build", "-", "--gpu", gpu, "-o", tmp_path / "out", stdin=cli("spec", "demo:unknown").out.encode())
    assert outcome.status == status and ("another instruction set" in outcome.err) == bool(status)
    assert (tmp_path / "out").exists() != bool(status)


def test_check_says_what_it_left_out(cli, tmp_path):
    unknown = edited("demo:hsa", "e_flags/processor=0x7f", "amdhsa.target=amdgcn-amd-amdhsa--gfx9999")
    (tmp_path / "unknown").write_bytes(bytes_of(unknown))
    for path, words in ((tmp_path / "unknown", "GPU is not known"), (recipe("hip-rdc-new.o"), "bitcode")):
        outcome = cli("check", path)
        assert outcome.status == 0 and words in outcome.out and "No problems" not in outcome.out
