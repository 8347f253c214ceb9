"""Answers about documents, as plain data. Nothing here prints."""
