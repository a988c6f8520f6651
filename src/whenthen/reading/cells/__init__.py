"""Cells to numbers, categories, Booleans and baskets."""
