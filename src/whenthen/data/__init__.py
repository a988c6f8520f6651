"""From a file or frame to a table on a time axis."""
