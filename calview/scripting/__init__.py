"""Kernels, blocks and instructions as objects, for scripts. docs/python.md describes them."""
