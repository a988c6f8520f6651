"""The prepared table: its time axis, its preparation, and the values that conditions read."""
