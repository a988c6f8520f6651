"""Results for people: terminal, tables, charts and the report page."""
