"""The panes and bars. Each listens to the workspace, and knows no other."""
