"""Reading TeraScale source text into statements."""
