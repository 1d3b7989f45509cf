"""Task worlds: the walk, the manifest and the working set. Other features lean on this one, never the reverse."""
