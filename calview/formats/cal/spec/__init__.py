"""A spec: the few variables that a CAL image follows from. `building` goes one way, and `describing` the other."""
