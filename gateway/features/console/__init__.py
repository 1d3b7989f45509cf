"""One-time links into the console."""
