"""Every name that calview has for one GPU: to read, to look up, and to include in a program."""
