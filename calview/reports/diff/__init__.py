"""What differs between two files, matched by target, kernel, key and field rather than by offset."""

from calview.reports.diff.changes import Change
from calview.reports.diff.selection import selected_pairs
from calview.reports.diff.trees import compare, compare_parts, compare_resources

__all__ = ["Change", "compare", "compare_parts", "compare_resources", "selected_pairs"]
