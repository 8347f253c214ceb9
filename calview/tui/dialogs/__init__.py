"""What opens over the explorer. Each is imported when it is first needed."""
