"""The containers that AMD's OpenCL drivers put kernels in."""
