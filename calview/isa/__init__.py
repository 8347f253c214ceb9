"""Machine code and IL: words to fields and text, and back."""
