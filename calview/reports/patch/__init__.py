"""A change to a file, kept as text that outlives a rebuild."""

from calview.reports.patch.applying import Outcome, PatchError, apply_patch, verdict
from calview.reports.patch.making import draft_patch, make_patch
from calview.reports.patch.text import read_patch_file

__all__ = ["Outcome", "PatchError", "apply_patch", "draft_patch", "make_patch", "read_patch_file", "verdict"]
