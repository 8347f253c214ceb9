"""A listing of pairs in a text file."""
