"""Who does what: claims and tasks."""
