"""What LLVM writes for Mesa, and the container that Mesa's OpenCL puts it in."""
