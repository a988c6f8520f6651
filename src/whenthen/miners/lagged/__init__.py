"""Lagged rules with up-to-date patterns (TSARM-UDP)."""
