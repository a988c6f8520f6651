"""The short list: search, judge against chance, keep the distinct few."""
