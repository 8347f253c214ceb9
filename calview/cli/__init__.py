"""Argument parsing and printing, with a module for each command."""
