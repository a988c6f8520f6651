"""The two papers' miners."""
