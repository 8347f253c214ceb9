"""What calview knows about GPUs: lookups over the tables in `data/`."""
