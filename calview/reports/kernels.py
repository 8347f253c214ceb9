"""One row for each kernel, and the columns that the command and the explorer both show."""

from collections.abc import Callable, Iterable, Iterator, Set
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

from calview.core.errors import CalviewError, DecodeError
from calview.core.node import Node
from calview.core.paths import quote
from calview.core.text import did_you_mean, shorten
from calview.core.walking import walk
from calview.formats.model.code_object import CodeObject, kernels_in
from calview.formats.model.demangling import demangle, name_tag, plain_name, short_name
from calview.formats.model.kernel import Kernel
from calview.formats.model.usage import occupancy_of
from calview.gpu.occupancy import Occupancy
from calview.gpu.processors import Gpu
from calview.gpu.targets import Target, can_load
from calview.reports.parallel import may_hold_code_objects
from calview.reports.targets import damage_at

NAME_WIDTH = 60
_MOST_ANSWERS_KEPT = 1 << 15
# A library has the same long names once for each target.
_quoted = lru_cache(maxsize=2048)(quote)
_NEEDS = attrgetter(
    "vgprs",
    "vgprs_allocated",
    "sgprs",
    "sgprs_allocated",
    "lds",
    "wave_size",
    "workgroup_size",
    "wgp_mode",
    "size_is_required",
)
_Answer = tuple[int | None, str | None, str | None]


class Live(NamedTuple):
    """What a kernel's own code shows, without the functions that it calls."""

    peak_vgprs: int | None = None
    """The most that are live at once."""
    peak_agprs: int | None = None
    peak_sgprs: int | None = None
    highest_vgpr: int | None = None
    """The number of the highest that it names."""
    highest_agpr: int | None = None
    highest_sgpr: int | None = None


class KernelRow(NamedTuple):
    """From `name` to `code_size` these are the fields of `Usage`. None stands for what is not known."""

    path: str
    gpu: str | None
    target: str | None
    name: str
    vgprs: int | None
    agprs: int | None
    sgprs: int | None
    vgprs_allocated: int | None
    agprs_allocated: int | None
    sgprs_allocated: int | None
    vgpr_spills: int | None
    sgpr_spills: int | None
    lds: int | None
    scratch: int | None
    wave_size: int | None
    workgroup_size: int | None
    wgp_mode: bool
    dynamic_stack: bool
    code_size: int | None
    occupancy: int | None
    """An upper bound on the waves per SIMD."""
    limited_by: str | None
    """Such as "VGPRs" or "VGPRs, LDS". None where the SIMD is full."""
    next_step: str | None
    live: Live | None = None
    """Only on request, since it takes reading all the code."""

    @property
    def demangled(self) -> str:
        return demangle(self.name)

    @property
    def spills(self) -> int | None:
        counts = (self.vgpr_spills, self.sgpr_spills)
        return None if counts == (None, None) else sum(filter(None, counts))


def kernel_rows(
    code_object: CodeObject,
    *,
    workgroup_size: int | None = None,
    dynamic_lds: int = 0,
    device: Gpu | None = None,
    as_launched: bool = False,
) -> list[KernelRow]:
    """In the order of the code object's `kernels`, without making their nodes.

    The processors that run one generic processor's code differ in their register files, so `device` says which.
    `as_launched` counts what a file beside the code object says of the launch, unless `dynamic_lds` says it instead.
    """
    prefix = "kernels/" if code_object.parent is None else f"{code_object.path}/kernels/"
    seen: dict[str, int] = {}
    answers = _answers_for(workgroup_size, dynamic_lds)
    rows = []
    usages = code_object.usages()
    if as_launched and (launch := code_object.launch):
        usages = list(map((launch._replace(lds=0) if dynamic_lds else launch).applied, usages))
    for usage, (gpu, gpu_name, target) in zip(usages, _processors(code_object), strict=False):
        seen[usage.name] = ordinal = seen.get(usage.name, 0) + 1
        path = prefix + _quoted(usage.name) + (f"@{ordinal}" if ordinal > 1 else "")
        # Most kernels are instances of a few templates, and need the same as some other.
        if (answer := answers.get(needs := (device.name if device else gpu_name, *_NEEDS(usage)))) is None:
            answer = answers[needs] = _answer(occupancy_of(device or gpu, usage, workgroup_size, dynamic_lds))
        rows.append(tuple.__new__(KernelRow, (path, gpu_name, target, *usage[:-1], *answer, None)))
    return rows


def _answers_for(workgroup_size: int | None, dynamic_lds: int) -> dict[object, _Answer]:
    answers = _known_answers(workgroup_size, dynamic_lds)
    if len(answers) > _MOST_ANSWERS_KEPT:
        answers.clear()
    return answers


@lru_cache(maxsize=2)
def _known_answers(workgroup_size: int | None, dynamic_lds: int) -> dict[object, _Answer]:
    """By what a kernel needs. They hold for every code object."""
    return {}


def _processors(code_object: CodeObject) -> Iterable[tuple[Gpu | None, str | None, str | None]]:
    """Each kernel's GPU, its name and its target ID. They differ only in a CAL image with several encodings."""
    if len(code_object.targets) > 1:
        gpus = (kernel.gpu for kernel in code_object.kernels(code_object))
        return [(gpu, gpu.name, gpu.name) if gpu else (None, None, None) for gpu in gpus]
    target = code_object.target
    return repeat((target.gpu, target.gpu.name, str(target)) if target else (None, None, None))


def _answer(fit: Occupancy | None) -> _Answer:
    return (fit.waves, ", ".join(fit.limited_by) or None, fit.next_step or None) if fit else (None, None, None)


def with_live_registers(code_object: CodeObject, rows: Iterable[KernelRow]) -> Iterator[KernelRow]:
    kernels = {kernel.path: kernel for kernel in kernels_in(code_object)}
    return (row._replace(live=live_in(kernels[row.path]) if row.path in kernels else Live()) for row in rows)


def live_in(kernel: Kernel) -> Live:
    from calview.analysis.liveness import FILES, Pressure
    from calview.formats.code.gcn import GcnCode

    function = kernel.code.function(kernel) if isinstance(kernel.code, GcnCode) else None
    if function is None or function.routine.unknown_words:
        return Live()
    pressure, highest = Pressure(function.routine), {file: function.routine.highest(file) for file in FILES}
    peaks = (None if file == "a" and highest[file] < 0 else pressure.peak(FILES[file])[0] for file in FILES)
    return Live(*peaks, *(None if number < 0 else number for number in highest.values()))


class Query(NamedTuple):
    """Which kernels are wanted, and how they will be launched."""

    name: str | None = None
    device: Target | None = None
    workgroup_size: int | None = None
    dynamic_lds: int = 0
    is_live: bool = False


def rows_under(top: Node, query: Query) -> tuple[list[KernelRow], list[str]]:
    """The rows of every code object at or below `top`, and a message for each part that could not be read."""
    rows: list[KernelRow] = []
    problems = []
    for node in walk(top, may_hold_code_objects):
        error = damage_at(node)
        try:
            if isinstance(node, CodeObject):
                rows += _wanted_rows(node, query)
        except CalviewError as failure:
            error = error or str(failure)
        if error:
            problems.append(error if node.parent is None else f"{node.path}: {error}")
    return rows, problems


def _wanted_rows(code_object: CodeObject, query: Query) -> list[KernelRow]:
    loadable = {str(target) for target in code_object.targets if query.device and can_load(target, query.device)}
    if query.device and not loadable:
        return []
    is_generic = query.device and code_object.gpu and code_object.gpu.name == query.device.gpu.generic
    device = query.device.gpu if query.device and is_generic else None
    rows = kernel_rows(
        code_object, workgroup_size=query.workgroup_size, dynamic_lds=query.dynamic_lds, device=device, as_launched=True
    )
    if not rows and (damage := next((child.error for child in code_object.children if child.error), None)):
        raise DecodeError(damage)
    if query.device:
        rows = [row for row in rows if row.target in loadable]
    if query.name is not None:
        renamed = with_source_name(code_object, query.name)
        rows = [row for row in rows if row.name in renamed or name_matches(row.name, query.name)]
    return list(with_live_registers(code_object, rows)) if query.is_live else rows


def name_matches(name: str, wanted: str) -> bool:
    """By a part of the symbol or of the demangled name, by a pattern with `*`, or by the tag of a shortened name."""
    wanted = wanted.lower()
    if wanted in name.lower() or wanted in demangle(name).lower() or wanted == name_tag(name):
        return True
    spellings = (name, demangle(name), plain_name(name))
    return "*" in wanted and any(fnmatchcase(spelling.lower(), wanted) for spelling in spellings)


def with_source_name(code_object: CodeObject, wanted: str) -> Set[str]:
    """The kernels that match by the name in their metadata, which need not be their symbol's."""
    if not code_object.may_have_source_name(max(wanted.split("*"), key=len)):
        return frozenset()
    return {symbol for symbol, name in code_object.source_names.items() if name_matches(name, wanted)}


class Column(NamedTuple):
    name: str
    """What `--sort` calls it."""
    title: str
    key: Callable[[KernelRow], Any]
    """Sorts ascending, with the unknown first."""
    text: Callable[[KernelRow], str]
    is_number: bool = True
    largest_first: bool = True
    """The order that puts the kernels worth a look on top."""


def _shown(value: int | None) -> str:
    return "-" if value is None else str(value)


def _number_key(field: str) -> Callable[[KernelRow], int]:
    read = attrgetter(field)
    return lambda row: -1 if read(row) is None else read(row)


def _number(field: str, title: str, *, largest_first: bool = True) -> Column:
    return Column(field, title, _number_key(field), lambda row: _shown(getattr(row, field)), True, largest_first)


def _registers(field: str, title: str) -> Column:
    """Used, then allocated."""

    def text(row: KernelRow) -> str:
        used, allocated = getattr(row, field), getattr(row, f"{field}_allocated")
        return _shown(used) if allocated is None else f"{_shown(used)}/{allocated}"

    return Column(field, title, _number_key(field), text)


def _live(file: str, title: str) -> Column:
    """The peak, then the highest register."""

    def peak(row: KernelRow) -> int:
        count: int | None = getattr(row.live, f"peak_{file}gprs", None)
        return -1 if count is None else count

    def text(row: KernelRow) -> str:
        highest = getattr(row.live, f"highest_{file}gpr", None)
        return "-" if highest is None else f"{peak(row)} ≤{file}{highest}"

    return Column(f"peak_{file}gprs", title, peak, text)


def _words(field: str, title: str) -> Column:
    def text(row: KernelRow) -> str:
        return getattr(row, field) or "-"

    return Column(field, title, text, text, False, False)


COLUMNS = (
    Column(
        "name",
        "Kernel",
        lambda row: (plain_name(row.name).lower(), row.name),
        lambda row: short_name(row.name, NAME_WIDTH),
        False,
        False,
    ),
    _words("target", "Target"),
    _registers("vgprs", "VGPRs"),
    _live("v", "Live V"),
    _registers("agprs", "AGPRs"),
    _live("a", "Live A"),
    _registers("sgprs", "SGPRs"),
    _live("s", "Live S"),
    _number("spills", "Spills"),
    _number("lds", "LDS"),
    _number("scratch", "Scratch")._replace(text=lambda row: _shown(row.scratch) + ("+" if row.dynamic_stack else "")),
    _number("wave_size", "Wave"),
    _number("code_size", "Code"),
    _number("occupancy", "Occ≤", largest_first=False),
    _words("limited_by", "Limit"),
)
NEXT_STEP = _words("next_step", "Next step")
_OTHER_ORDERS = (
    COLUMNS[0]._replace(name="demangled"),
    _words("gpu", "GPU"),
    *(_number(field, field) for field in KernelRow._fields if field.endswith(("_allocated", "_spills", "group_size"))),
)
SORT_KEYS = {column.name: column for column in COLUMNS + _OTHER_ORDERS}


def sort_column(name: str) -> Column:
    if column := SORT_KEYS.get(name.strip().lower().replace("-", "_")):
        return column
    hint = did_you_mean(name, SORT_KEYS) or f" The columns are {', '.join(SORT_KEYS)}."
    raise CalviewError(f"There is no column '{shorten(name, 40)}' to sort by.{hint}")


def columns_in_use(rows: Iterable[KernelRow]) -> list[Column]:
    """All but those that no row has a value in, such as AGPRs on most GPUs."""
    rows = list(rows)
    return [COLUMNS[0], *(column for column in COLUMNS[1:] if any(column.text(row) != "-" for row in rows))]
