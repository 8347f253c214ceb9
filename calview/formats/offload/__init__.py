"""What carries code objects: offload bundles and binaries, host files and static archives."""
