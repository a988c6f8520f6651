"""The searches. Each takes prepared tables and returns rules."""
