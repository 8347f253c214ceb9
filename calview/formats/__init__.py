"""File formats. Each turns a range of bytes into nodes, and mends its own offsets when a part changes size."""
