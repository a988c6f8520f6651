"""Bitsets, the range index and their kernels."""
