"""Metadata documents as nodes with byte ranges."""
