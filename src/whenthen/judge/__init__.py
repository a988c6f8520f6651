"""Questions about given rules: recount, criticality, stability, chance."""
