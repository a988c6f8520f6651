"""Each chart, defined once: a function that makes its rows, and one that draws such rows.

A drawing names only fields of ours. The user's text reaches it as values in rows, never as a field
name or in an expression. The page draws the same definitions with rows that it swaps in.
"""
