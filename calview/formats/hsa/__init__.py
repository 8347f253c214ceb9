"""HSA code objects, after LLVM's User Guide for AMDGPU Backend."""
