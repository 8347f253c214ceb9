"""Rewriting a function of GCN code at any length, and mending all that depends on where its instructions lie.

`dissection` takes the code apart into pieces, and `merging` puts the user's text among them. `settling` lays them out
again, `placing` finds room for the result, and `following` mends the rest of the file. `rewrite` joins these,
`counts` raises register counts afterwards, and `editing` is what a listing calls.
"""
