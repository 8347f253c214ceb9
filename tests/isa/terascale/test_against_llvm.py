"""calview's text and llc's listing of the same code, each reduced to an opcode and its operands."""

import re

import pytest
from elftools.elf.elffile import ELFFile

from calview.isa.terascale import FAMILIES, decode_program
from tests.isa.terascale.lines import list_program
from tests.isa.terascale.shaders import compile_shaders

OUR_NAMES = {
    "EXPORT": "EXP_DONE",
    "LOOP_START_DX10": "LOOP_DX10",
    "END_LOOP": "ENDLOOP",
    "TEX_SAMPLE": "SAMPLE",
    "TEX_SAMPLE_C": "SAMPLE_C",
    "MULHI": "MULHI_UINT",
}
OUR_OPERANDS = {"0.0": "0.0f", "1.0": "1.0f", "oqap": "qa.pop"}


def functions(path, listing):
    elf = ELFFile(path.open("rb"))
    code = elf.get_section_by_name(".text").data()
    for symbol in elf.get_section_by_name(".symtab").iter_symbols():
        if symbol["st_info"]["type"] == "STT_FUNC":
            body = re.search(rf"^{symbol.name}:.*?\n(.*?)^\.Lfunc_end", listing, re.S | re.M)[1]
            lines = [line.split(";")[0].strip() for line in body.splitlines()]
            lines = [line for line in lines if line and line != "PAD" and not line.endswith(":")]
            yield code[symbol["st_value"] :][: symbol["st_size"]], lines


def with_literals(lines):
    """llc prints a bundle's literals on lines of their own, after it."""
    for index, line in enumerate(lines):
        if not re.match(r"-?\d", line):
            following = re.search(r"(^-?\d.*\n)+", "\n".join(lines[index:]) + "\n", re.M)
            numbers = re.findall(r"(-?\d+)\(", following[0]) if following else []
            yield line, [int(number) & 0xFFFFFFFF for number in numbers]


def numbers(text):
    return [int(number) for number in re.findall(r"\d+", text)]


def registers(text):
    """Register numbers with their swizzles. llc writes T for R, and spells out xyzw."""
    found = re.findall(r"\b[rt](\d+)\)?\]?(?:\.([xyzw01_]+))?", text.lower())
    return [(int(number), swizzle or "xyzw") for number, swizzle in found]


def check_alu(ours, theirs, literals):
    text = theirs.partition(" ")[2].strip()
    assert text.startswith("*") == bool(ours.instruction.codes["LAST"]) or ours.instruction.name == "GROUP_BARRIER"
    text = re.sub(r"BS:(VEC_\d+)(?:/(SCL_\d+))?", r"\2" if ours.instruction.slot == "t" else r"\1", text.lstrip("* "))
    text = re.sub(r"(\S+) \(MASKED\)", "____", text).lower()
    text = re.sub(r"literal\.(.)", lambda match: f"0x{literals['xyzw'.index(match[1])]:08x}", text)
    expected = [OUR_OPERANDS.get(word, word) for word in re.sub(r"\bt(\d)", r"r\1", text).replace(",", " ").split()]
    text = re.sub(r"\((0x\w+), \S+\)\..", r"\1", ours.text.lower().replace(" qa,", " qa.pop,"))
    found = [word for word in text.replace(",", " ").split()[1:] if not word.startswith("update_")]
    assert found == (expected or ["____"])


def check_alu_clause(ours, theirs):
    count, address = numbers(theirs.partition(" ")[2])[:2]
    assert f"ADDR({address}) CNT({count + 1})" in ours.text
    windows = re.findall(r"KC(\d)\[CB(\d+):(\d+)-(\d+)\]", theirs)
    expected = [f"KCACHE{window}(CB{bank}:{first}-{int(end) - 1})" for window, bank, first, end in windows]
    assert re.findall(r"KCACHE\S+", ours.text) == expected


def check_control_flow(ours, theirs):
    if match := re.fullmatch(r"\w+ (\d+) @(\d+)", theirs):
        assert f"ADDR({match[2]}) CNT({int(match[1]) + 1})" in ours.text
    elif match := re.search(r"@(\d+)(?: POP:([1-9]))?", theirs):
        assert f"ADDR({match[1]})" in ours.text
        assert re.findall(r"POP_CNT\((\d)\)", ours.text) == list(filter(None, [match[2]]))


def check_texture(ours, theirs):
    resource, sampler, kinds = re.search(r"RID:(\d+) SID:(\d+) CT:(\w+)", theirs).groups()
    operands, _, rest = ours.text.partition(f", t{resource}, s{sampler}")
    assert registers(operands) == registers(theirs)
    in_texels = "".join(channel for channel, kind in zip("XYZW", kinds, strict=True) if kind == "U")
    assert "".join(re.findall(r"UNNORM\((\w+)\)", rest)) == in_texels


def check_vertex(ours, theirs):
    assert [(number, swizzle.rstrip("_")) for number, swizzle in registers(ours.text)] == registers(theirs)
    bits, *_, offset, buffer = numbers(theirs)
    assert f"fc{buffer}" in ours.text
    assert (f" OFFSET({offset})" in ours.text) == bool(offset)
    assert sum(numbers(re.search(r"FMT_\w+", ours.text)[0])) == bits


def check_random_access(ours, theirs):
    assert [number for number, _ in registers(ours.text)] == [number for number, _ in registers(theirs)][::-1]


def check_export(ours, theirs):
    assert registers(ours.text) == registers(theirs)


CHECKS = {
    "CF": check_control_flow,
    "CF_ALU": check_alu_clause,
    "CF_EXPORT": check_export,
    "CF_RAT": check_random_access,
    "TEX": check_texture,
    "VTX": check_vertex,
}


def expected_name(family, line):
    name = re.match(r"MEM_RAT\S* \w+|\w+", line)[0].replace(" ", "_")
    if name == "CF_END" and family != "cayman":
        return "NOP"
    return "VFETCH" if name.startswith("VTX_READ") else OUR_NAMES.get(name, name)


@pytest.mark.parametrize("family", FAMILIES)
def test_opcodes_and_operands_agree_with_llc(family, tmp_path):
    names = set()
    for code, lines in functions(*compile_shaders(family, tmp_path)):
        program = decode_program(family, code)
        assert not list(program.problems())
        assert not any(any(code[span.offset : span.end]) for span in program.unclaimed)
        in_file_order = sorted(list_program(program), key=lambda line: line.instruction.offset)
        for ours, (theirs, literals) in zip(in_file_order, with_literals(lines), strict=True):
            names.add(ours.instruction.name)
            assert re.match(r"\w+", ours.text)[0] == expected_name(family, theirs)
            if ours.instruction.slot:
                check_alu(ours, theirs, literals)
            else:
                CHECKS[ours.instruction.kind](ours, theirs)
    assert len(names) > 40
