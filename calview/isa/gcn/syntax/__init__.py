"""How each kind of operand and modifier is written: bits to text, and text to bits."""
