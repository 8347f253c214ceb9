"""What all formats have in common. It is all that the explorer and the commands know of them."""
