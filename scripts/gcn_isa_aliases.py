"""Finds the other names that LLVM's assembler takes for an instruction. Most are those of an older generation."""

import re
import subprocess
from collections.abc import Iterator

from gcn_isa_candidates import starting_values

from calview.isa.gcn import InstructionSet, instruction_set, known_words
from calview.isa.gcn.dialects import Dialect

# Names that no disassembler of today prints for any processor.
OTHER_NAMES = [
    "v_accvgpr_read",
    "v_accvgpr_write",
    "v_add3_nc_u32",
    "v_xor_add_u32",
    "ds_subrev_u32",
    "ds_subrev_rtn_u32",
    "ds_subrev_u64",
    "ds_subrev_rtn_u64",
    "image_atomic_min_num_flt",
    "image_atomic_max_num_flt",
    "buffer_atomic_csub_u32",
    "global_atomic_csub_u32",
    "flat_atomic_csub_u32",
    "v_mfma_f32_16x16x16bf16",
    "v_mfma_f32_16x16x4bf16",
    "v_mfma_f32_16x16x8xf32",
    "v_mfma_f32_32x32x4xf32",
    "v_mfma_f32_32x32x8bf16",
    "v_mfma_f32_4x4x4bf16",
    "v_mfma_i32_16x16x32i8",
    "v_mfma_i32_32x32x16i8",
]


def _assembled(dialect: Dialect, lines: list[str]) -> subprocess.CompletedProcess[str]:
    command = ["llvm-mc-22", "--triple=amdgcn", f"--mcpu={dialect.model}", "--show-encoding"]
    source = "".join(f"line{number}: {line}\n" for number, line in enumerate(lines))
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


def _operand_samples(isa: InstructionSet) -> dict[str, dict[str, None]]:
    """Every shape of operands, by the first word of the mnemonics that take it."""
    samples: dict[str, dict[str, None]] = {}
    for row in {row for rows in isa.opcodes.by_mnemonic.values() for row in rows if "+" not in row.encoding}:
        if not row.is_half:
            layout = isa.layouts[row.layout]
            for choice in (0, -1):
                word = layout.blank
                for name, codes in starting_values(isa.dialect, layout).items():
                    word = layout.fields[name].insert(word, codes[choice])
                operands = isa.form(layout, (row,)).text(word).partition(" ")[2]
                samples.setdefault(row.name[:2], {})[operands] = None
    return samples


def probe_aliases(dialect: Dialect) -> Iterator[tuple[str, str]]:
    isa = instruction_set(dialect.model)
    names = sorted({*known_words(), *OTHER_NAMES} - isa.opcodes.by_mnemonic.keys())
    errors = _assembled(dialect, names).stderr
    unknown = re.findall(r"^<stdin>:(\d+):\d+: error: (?:invalid instruction|instruction not supported)", errors, re.M)
    names = sorted(set(names) - {names[int(line) - 1] for line in unknown})
    samples = _operand_samples(isa)
    # LLVM renamed lds_param_load to ds_param_load.
    trials = [(name, text) for name in names for text in sorted(samples.get(name[:2]) or samples["ds"])]
    output = _assembled(dialect, [" ".join(trial) for trial in trials]).stdout
    found = {}
    for number, encoding in re.findall(r"^line(\d+):\n.*encoding: \[([0-9a-fx,]*)\]", output, re.MULTILINE):
        if form := isa.decode(bytes(int(byte, 16) for byte in encoding.split(","))).form:
            found[trials[int(number)][0]] = form.operations[0].row.name
    yield from found.items()
