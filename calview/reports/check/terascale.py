"""The rules for TeraScale code. The decoder is imported only when there is some."""

from collections.abc import Iterator

from calview.formats.cal.kernel import CalKernel
from calview.formats.code.terascale import TeraScaleCode
from calview.formats.model.kernel import Kernel
from calview.reports.check.findings import Finding


def check_terascale(kernel: Kernel, code: TeraScaleCode) -> Iterator[Finding]:
    from calview.isa.terascale import decode_program
    from calview.reports.check.cal_resources import undeclared_resources
    from calview.reports.check.terascale_values import mistakes_in

    program = decode_program(code.family, code.data)
    if any(program.problems()):
        return
    mistakes = list(mistakes_in(kernel, code.family, program))
    if isinstance(kernel, CalKernel):
        mistakes += undeclared_resources(kernel, program)
    for offset, words, severity, mend in mistakes:
        if offset is None:
            yield Finding(code.path, severity, words, mend, "code")
        elif row := code.child_at(code.offset + offset):
            # Without its number, which an edit may change, the finding is still known for the same afterwards.
            text = " ".join(row.text.split()).lstrip("0123456789 ")
            yield Finding(row.path, severity, f"'{text}' {words}", mend, "code")
