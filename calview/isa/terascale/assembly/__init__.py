"""From statements to bytes, with all that the writer left out worked out."""
