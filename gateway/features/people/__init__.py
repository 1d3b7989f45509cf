"""People who sign in, the issuers that vouch for them, and their connections."""
