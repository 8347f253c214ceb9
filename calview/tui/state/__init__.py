"""What the explorer remembers besides the document, as plain values without widgets."""
