"""Removing a task's text from everywhere that it was copied."""
