"""Rules applied to a stream of rows."""
