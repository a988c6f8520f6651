"""Which cells tell the time, and what they say."""
