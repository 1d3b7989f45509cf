"""Reading the audit log, and proving it."""
