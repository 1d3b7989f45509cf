"""Steps that are never repeated: claims, leases and results."""
