"""From a file, a stream or a frame to named cells, their kinds and their times."""
