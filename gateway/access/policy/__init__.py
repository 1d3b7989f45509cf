"""The policy: what the files in `policies/` say, and the pure functions that apply it."""
