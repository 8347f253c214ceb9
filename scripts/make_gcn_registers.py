"""Make calview/gpu/data/registers/gfx*.tsv from Mesa's register descriptions.

Usage: python scripts/make_gcn_registers.py MESA/src/amd/registers
"""

import argparse
import json
from pathlib import Path

OUTPUT = Path(__file__).parent.parent / "calview/gpu/data/registers"
HEADER = "# Made by scripts/make_gcn_registers.py from Mesa's {}.json (MIT; see NOTICE). Do not edit.\n"
MESA_NAMES = {
    "gfx6": "gfx6",
    "gfx7": "gfx7",
    "gfx8": "gfx8",
    "gfx8.1": "gfx81",
    "gfx9": "gfx9",
    "gfx9.4": "gfx940",
    "gfx10": "gfx10",
    "gfx10.3": "gfx103",
    "gfx11": "gfx11",
    "gfx11.5": "gfx115",
    "gfx12": "gfx12",
}
# Shader, context and user-config registers. gfx6 has no user-config range, and keeps those registers in config space.
RANGES = (range(0x2C00, 0x3000), range(0xA000, 0x10000))
GFX6_RANGES = (range(0x2000, 0x3000), range(0xA000, 0xC000))
# These list masks, not values. calview splits such fields into parts instead.
MASK_ENUMS = {"FLOAT_MODE", "EXCP_EN"}


def load_registers(folder, chip, ranges):
    """From dword address to name and fields. Mesa's additions by hand only fill free addresses."""
    databases = [json.loads((folder / f"{name}.json").read_text()) for name in (chip, "registers-manually-defined")]
    registers = {}
    for database in databases:
        for mapping in database["register_mappings"]:
            key = mapping["map"]["at"] // 4
            if chip in mapping["chips"] and mapping["map"]["to"] == "mm" and any(key in span for span in ranges):
                layout = database["register_types"].get(mapping.get("type_ref"), {"fields": []})
                fields = [field | {"values": enum_values(database, field)} for field in layout["fields"]]
                registers.setdefault(key, (mapping["name"], fields))
    return registers


def enum_values(database, field):
    if "enum_ref" not in field or field["enum_ref"] in MASK_ENUMS:
        return ""
    return " ".join(f"{entry['value']}={entry['name']}" for entry in database["enums"][field["enum_ref"]]["entries"])


def without_overlaps(fields, next_generation):
    """Some of Mesa's gfx6 registers also carry gfx7's fields. Where two collide, keep the one that gfx7 lacks."""
    later = {(field["name"], *field["bits"]) for field in next_generation}
    kept, taken = [], set()
    for field in sorted(fields, key=lambda field: (field["name"], *field["bits"]) in later):
        bits = set(range(field["bits"][0], field["bits"][1] + 1))
        if not bits & taken:
            kept.append(field)
            taken |= bits
    return sorted(kept, key=lambda field: field["bits"])


def table_lines(registers, next_generation):
    enums = {}
    for key, (name, fields) in sorted(registers.items()):
        cells = []
        for field in without_overlaps(fields, next_generation.get(name, [])):
            cell = [field["name"], *map(str, field["bits"])]
            if field["values"]:
                enums[field["enum_ref"]] = field["values"]
                cell.append(field["enum_ref"])
            cells.append(":".join(cell))
        yield f"{key:04X}\t{name}\tmesa\t{' '.join(cells)}".rstrip()
    for name, values in sorted(enums.items()):
        yield f"={name}\t{values}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="src/amd/registers in Mesa's source")
    folder = parser.parse_args().folder
    gfx7_fields = dict(load_registers(folder, "gfx7", GFX6_RANGES).values())
    for family, chip in MESA_NAMES.items():
        registers = load_registers(folder, chip, GFX6_RANGES if chip == "gfx6" else RANGES)
        lines = table_lines(registers, gfx7_fields if chip == "gfx6" else {})
        (OUTPUT / f"{family}.tsv").write_text(HEADER.format(chip) + "".join(f"{line}\n" for line in lines))
        print(f"{family}: {len(registers)} registers")


if __name__ == "__main__":
    main()
