"""The loader keys as an enum, for scripts. It is made from the table that names them everywhere else."""

from enum import IntEnum

from calview.gpu.registers import FIRST_LOADER_KEY, LOADER_PREFIX, software_names

_NAMES = {key: name for key, name in software_names().items() if key >= FIRST_LOADER_KEY}
# The short spelling comes first and so is each member's name. AMD's own is its alias.
_MEMBERS = [(name.removeprefix(LOADER_PREFIX), key) for key, name in _NAMES.items()]
_ALIASES = [(name, key) for key, name in _NAMES.items() if name.startswith(LOADER_PREFIX)]

LoaderKey = IntEnum("LoaderKey", _MEMBERS + _ALIASES, module=__name__)  # type: ignore[misc]
LoaderKey.__doc__ = "The programinfo keys from 0x80000000 up, such as LoaderKey.SI_NUM_VGPRS."
