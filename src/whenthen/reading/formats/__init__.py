"""Bytes or a frame to named cells."""
