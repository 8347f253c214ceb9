"""What code does, worked out from its instructions alone. Nothing here knows a file format or a terminal.

`routine.Routine` is the way in for GCN. Instructions are referred to by their index in the listing.
"""
