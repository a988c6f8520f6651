"""The one kind of rule: its parts, measures, text form and storage."""
