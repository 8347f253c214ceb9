"""What the commands do. An action knows the workspace and its shell, and no pane, screen or other action."""
