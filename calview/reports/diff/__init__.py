"""What differs between two files, matched by target, kernel, key and field rather than by offset."""

from calview.reports.diff.changes import Change
from calview.reports.diff.trees import compare, compare_resources

__all__ = ["Change", "compare", "compare_resources"]
