"""CAL's two unrelated numberings of GPUs: an encoding's `d_machine` and an OpenCL container's `e_machine`."""

from typing import Literal, NamedTuple, cast

from calview.core.bitfields import Confidence, Origin
from calview.core.codecs import Choice, Enum
from calview.core.tables import read_rows, split_list
from calview.gpu.processors import Gpu, gpu_by_name

Kind = Literal["code", "il", "il text"]

_FIRST_CONTAINER_MACHINE = 1001
_MACHINES = {int(number): rest for number, *rest in read_rows("gpu/data/cal-machines", 7)}


class CalMachine(NamedTuple):
    label: str
    gpu: Gpu | None
    """For IL, the family that it was written for."""
    kind: Kind
    origin: Origin
    is_presumed: bool
    """No source gives the number and no file at hand has it, so anything else that names the GPU counts for more."""
    other_chips: tuple[str, ...]


def cal_machine(d_machine: int) -> CalMachine | None:
    if d_machine not in _MACHINES:
        return None
    label, kind, gpu, source, confidence, others = _MACHINES[d_machine]
    is_presumed = confidence == "presumed"
    origin = Origin(source, "inferred" if is_presumed else cast(Confidence, confidence))
    return CalMachine(label, gpu_by_name(gpu), cast(Kind, kind), origin, is_presumed, split_list(others))


def doubt_about(d_machine: int) -> str:
    """A sentence for a number that is only presumed."""
    machine = cal_machine(d_machine)
    if machine is None or not machine.is_presumed:
        return ""
    return f"No source gives the d_machine of {machine.label}: {d_machine} is inferred from {machine.origin.source}."


def d_machine_of(gpu: Gpu) -> int | None:
    """The number of that very chip, or else of another chip that is the same processor."""
    machines = {number: machine for number in _MACHINES if (machine := cal_machine(number))}
    if listed := [number for number, machine in machines.items() if gpu.chip in machine.other_chips]:
        return listed[0]
    same = [number for number, machine in machines.items() if machine.kind == "code" and machine.gpu == gpu]
    # LLVM's short name "verde" still means Cape Verde.
    return min(same, key=lambda number: not machines[number].label.endswith(gpu.chip), default=None)


def il_machine_of(gpu: Gpu) -> int | None:
    """The number of the IL tokens that are written for the GPU's family."""
    machines = ((number, cal_machine(number)) for number, (_, kind, *_) in _MACHINES.items() if kind == "il")
    return next((number for number, il in machines if il and il.gpu and il.gpu.family == gpu.family), None)


def container_machines() -> dict[int, str]:
    """From `e_machine` to the chip's name."""
    return {_FIRST_CONTAINER_MACHINE + int(target): chip for target, chip in read_rows("gpu/data/cal-targets", 2)}


def container_gpu(e_machine: int) -> Gpu | None:
    return gpu_by_name(container_machines().get(e_machine, ""))


D_MACHINE = Enum(
    Choice(number, label, "This number is inferred." if confidence == "presumed" else "")
    for number, (label, _, _, _, confidence, _) in _MACHINES.items()
)
