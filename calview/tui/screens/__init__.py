"""The screens that lay out the panes. Each is a shell for the same workspace."""
