"""Bytes, nodes, selectors, edits and saving. Knows no GPU and no terminal."""
