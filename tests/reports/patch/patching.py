import pytest

import calview
from calview.reports.patch import PatchError, apply_patch, make_patch


def edited(file, change):
    document = calview.open(file)
    change(document)
    return document


def round_trip(file, change):
    """The patch must give the very bytes of the edit, and know itself afterwards."""
    document = edited(file, change)
    patch, again = make_patch(document), calview.open(file)
    assert all(outcome.edits for outcome in apply_patch(again, patch))
    assert again.root.data == document.root.data
    assert not any(outcome.edits for outcome in apply_patch(again, patch))
    return patch


def refusal(document, patch, **options):
    before = document.content
    with pytest.raises(PatchError) as raised:
        apply_patch(document, patch, **options)
    assert document.content is before
    return str(raised.value)
