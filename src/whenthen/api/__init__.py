"""The public calls. Each takes the options of its command as keywords."""
