"""Changing one instruction of a program, with all that depends on it."""
