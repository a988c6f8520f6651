"""Segment rules found by a swarm (NiaARMTS)."""
