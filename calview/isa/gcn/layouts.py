"""The bit layouts of the encodings."""

from dataclasses import dataclass, replace
from functools import cache

from calview.core.bitfields import BitField, BitRange, bits
from calview.isa.gcn.dialects import read_table

LITERAL, LITERAL_HI = "LITERAL", "LITERAL_HI"
BANK_SHIFT = 160
"""On gfx1250, what s_set_vgpr_msb has set is read as if it were a byte beyond the longest instruction."""
_BANKS = {
    name: BitField(name, bits(BANK_SHIFT + 2 * index, BANK_SHIFT + 2 * index + 1))
    for index, name in enumerate(("SRC0_BANK", "SRC1_BANK", "SRC2_BANK", "DST_BANK"))
}
_LITERALS = {"no": "", "yes": f"{LITERAL}=31:0", "long": f"{LITERAL}=31:0 {LITERAL_HI}=63:32"}


@dataclass(frozen=True, eq=False)
class Layout:
    """One encoding, or one followed by an extension, such as VOP2+DPP16. Bit 32 is bit 0 of the second dword."""

    name: str
    mask: int
    value: int
    size: int
    """In bytes, without a literal."""
    fields: dict[str, BitField]
    """They include LITERAL, if this encoding can be followed by one."""
    marker: BitField | None = None
    """The field that announces the extension, by holding one of `marker_codes`."""
    marker_codes: tuple[int, ...] = ()

    def matches(self, word: int) -> bool:
        return word & self.mask == self.value and (not self.marker or self.marker.extract(word) in self.marker_codes)

    @property
    def base(self) -> str:
        return self.name.partition("+")[0]

    @property
    def opcode_fields(self) -> list[BitField]:
        """One for each operation in the word: VOPD has two. An encoding with a single opcode gets an empty field."""
        if "OPX" in self.fields:
            return [self.fields["OPX"], self.fields["OPY"]]
        return [self.select("|".join(name for name in ("OP", "OP_HI") if name in self.fields))]

    @property
    def selector(self) -> int:
        """The bits that decide which instruction a word is."""
        return self.mask | sum(field.mask for field in self.opcode_fields) | (self.marker.mask if self.marker else 0)

    @property
    def blank(self) -> int:
        """The word of this layout with every free field zero."""
        return self.marker.insert(self.value, self.marker_codes[0]) if self.marker else self.value

    def select(self, reference: str) -> BitField:
        """The bits that a table refers to: `GLC`, one bit such as `NEG.1`, or several joined as `OFFSET0|OFFSET1`."""
        if reference in self.fields:
            return self.fields[reference]
        if reference in _BANKS:
            return _BANKS[reference]
        ranges: tuple[BitRange, ...] = ()
        for part in filter(None, reference.split("|")):
            name, _, index = part.partition(".")
            whole = self.fields[name].ranges
            ranges += bits(whole[0].low + int(index)) if index else whole
        return BitField(reference, ranges)


def _fields(column: str, shift: int = 0) -> dict[str, BitField]:
    fields = {}
    for item in column.split():
        name, _, span = item.partition("=")
        high, _, low = span.partition(":")
        fields[name] = BitField(name, bits(shift + int(low or high), shift + int(high)))
    return fields


def _extended(base: Layout, name: str, marker: str, size: str, fields: str) -> Layout:
    marker_name, _, codes = marker.partition("=")
    kept = {key: field for key, field in base.fields.items() if key not in (LITERAL, LITERAL_HI)}
    return replace(
        base,
        name=f"{base.name}+{name}",
        size=base.size + int(size),
        fields=kept | _fields(fields, 8 * base.size),
        marker=base.fields[marker_name],
        marker_codes=tuple(map(int, codes.split(","))),
    )


@cache
def layouts(table: str) -> dict[str, Layout]:
    """The layouts of one table, in the order in which to try them: the most particular first."""
    found = {}
    for name, tables, mask, value, size, literal, fields in read_table("encodings"):
        if table in tables.split():
            after = _fields(_LITERALS[literal], 8 * int(size))
            named = _fields(fields) if fields != "-" else {}
            found[name] = Layout(name, int(mask, 16), int(value, 16), int(size), named | after)
    for name, tables, bases, marker, size, fields in read_table("extensions"):
        if table in tables.split():
            extended = [_extended(found[base], name, marker, size, fields) for base in bases.split()]
            found |= {layout.name: layout for layout in extended}
    return dict(sorted(found.items(), key=lambda item: (-item[1].mask.bit_count(), not item[1].marker)))
