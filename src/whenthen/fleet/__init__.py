"""Many units: mine each, merge like rules, recount on all."""
