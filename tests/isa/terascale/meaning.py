"""What a program computes, apart from how it is encoded, and whether it can run."""

from calview.isa.terascale import decode_program
from calview.isa.terascale.rules import first_breach, surrounded_bundles

_PLACEMENT = ("LAST", "BANK_SWIZZLE", "WRITE_MASK", "DST_GPR", "DST_CHAN", "COUNT", "COUNT_3")


def _source(instruction, number, bundle, locks, registers, previous):
    codes = instruction.codes
    select, channel = codes[f"SRC{number}_SEL"], codes[f"SRC{number}_CHAN"]
    if select < 128:
        value = registers.get((select, channel), (select, channel))
    elif select < 192:
        window, index = divmod(select - 128, 32)
        value = locks[f"KCACHE_BANK{window}"], 16 * locks[f"KCACHE_ADDR{window}"] + index, channel
    elif select == 253:
        value = "literal", bundle.literals[channel]
    elif select >= 254:
        value = previous["t" if select == 255 else "xyzw"[channel]]
    else:
        value = select
    return value, codes.get(f"SRC{number}_NEG"), codes.get(f"SRC{number}_ABS")


def results(family, data, control_flow=True):
    """For each instruction that does something, in order, its name and a hash of all that flows into it."""
    found, registers = [], {}
    for step in decode_program(family, data).steps:
        codes, previous = step.instruction.codes, {}
        ignored = (*_PLACEMENT, "ADDR") if step.clause else ()
        kept = tuple((name, code) for name, code in codes.items() if name not in ignored and "KCACHE" not in name)
        found += [(step.instruction.name, hash(kept))] if control_flow else []
        for bundle in step.clause.bundles if step.clause else ():
            now, written = {}, {}
            for one in bundle.instructions:
                if not one.slot:
                    found.append((one.name, one.word & (1 << 96) - 1))
                    written |= {(one.codes["DST_GPR"], channel): (one.word, channel) for channel in range(4)}
                    continue
                sources = [_source(one, n, bundle, codes, registers, previous) for n in range(one.source_count)]
                rest = [
                    (name, code) for name, code in one.codes.items() if name not in _PLACEMENT and "SRC" not in name
                ]
                if one.name == "MOV" and not one.codes["WRITE_MASK"] and one.codes["SRC0_SEL"] in (254, 255):
                    now[one.slot] = sources[0][0]
                    continue
                now[one.slot] = hash((one.name, *sources, *rest))
                found += [(one.name, now[one.slot])] if one.name != "NOP" else []
                if one.codes.get("WRITE_MASK", 1) and "DST_GPR" in one.codes:
                    written[one.codes["DST_GPR"], one.codes["DST_CHAN"]] = now[one.slot]
            registers, previous = registers | written, now
    return found


def is_legal(family, data):
    """By the rules that all of AMD's and llc's code is seen to keep."""
    program = decode_program(family, data)
    breaches = (first_breach(bundle.instructions, around) for bundle, around in surrounded_bundles(program))
    return not any(program.problems()) and not any(breaches)
