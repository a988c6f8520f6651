"""An alarm for an event: up to three rules joined by "or", tested on rows held back."""
