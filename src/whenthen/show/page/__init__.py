"""The report page: `report` writes it, from the other files here and the `assets`."""
