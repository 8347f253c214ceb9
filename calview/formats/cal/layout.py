"""The records and numbers of a CAL image."""

from enum import IntEnum
from typing import NamedTuple

from calview.core.bitfields import Origin
from calview.core.codecs import HEX, OFFSET, Enum
from calview.core.field_types import U32
from calview.core.records import Field, Record
from calview.gpu.cal_machines import D_MACHINE

BROOK = Origin("Brook+")
MULTI2SIM = Origin("Multi2Sim", "community")

EM_CAL_IMAGE = 125
PT_ENCODING_DICTIONARY = 0x70000002
STAGES = {0: "pixel", 1: "vertex", 2: "geometry", 3: "fetch", 4: "compute"}
OWNERS = ("ATI CAL", "AMD CAL")
"""AMD's drivers write the first, and the Brook+ compiler the second."""

TERASCALE_GPRS = 128
TERASCALE_SCRATCH_UNIT = 16
"""Bytes in a scratch register, which is four dwords like any other. No real file uses one."""
GCN_SCRATCH_UNIT = 4
GCN_LDS_KEY_UNIT = 256
"""LDS_SIZE_USED is this times LDS_SIZE. ROCclr writes that on gfx7 and gfx8 too, where a block has 512 bytes."""


class NoteType(IntEnum):
    """The types of a CAL image's notes."""

    PROGINFO = 1
    INPUTS = 2
    OUTPUTS = 3
    CONDOUT = 4
    FLOAT32CONSTS = 5
    INT32CONSTS = 6
    BOOL32CONSTS = 7
    EARLYEXIT = 8
    GLOBAL_BUFFERS = 9
    CONSTANT_BUFFERS = 10
    INPUT_SAMPLERS = 11
    PERSISTENT_BUFFERS = 12
    SCRATCH_BUFFERS = 13
    SUB_CONSTANT_BUFFERS = 14
    UAV_MAILBOX_SIZE = 15
    UAV = 16
    UAV_OP_MASK = 17


class DictionaryEntry(NamedTuple):
    d_machine: int
    d_type: int
    d_offset: int
    d_size: int


DICTIONARY_ENTRY = Record(
    Field("d_machine", U32, "The GPU that the code is for, or the kind of IL.", D_MACHINE),
    Field("d_type", U32, "The shader stage.", Enum(STAGES)),
    Field("d_offset", U32, "Where the encoding's notes start, counted from the start of the image.", OFFSET),
    Field("d_size", U32, "Bytes in the encoding: its notes and its sections."),
    Field("d_flags", U32, "Flags. Only 0 has been seen.", HEX),
    row=DictionaryEntry,
    origin=BROOK,
)
