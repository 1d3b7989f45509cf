"""Promotion: a model proposes a lesson, people review it, and it becomes a wiki page."""
