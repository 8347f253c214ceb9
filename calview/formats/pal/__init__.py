"""PAL pipelines and shaders, as AMD's Vulkan and Direct3D drivers keep them."""
