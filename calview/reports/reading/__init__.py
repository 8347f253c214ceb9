"""A listing with all that can be said of it. The code screen, `disasm --annotate` and `flow` show the same reading."""

from calview.formats.code.gcn import GcnCode
from calview.formats.code.terascale import TeraScaleCode
from calview.formats.model.listing import Code
from calview.reports.reading.base import Reading
from calview.reports.reading.gcn import GcnReading


def reading_of(code: Code) -> Reading:
    if isinstance(code, TeraScaleCode):
        from calview.reports.reading.terascale import TeraScaleReading

        return TeraScaleReading(code)
    function = code.function() if isinstance(code, GcnCode) else None
    return GcnReading(function) if function else Reading(code)
