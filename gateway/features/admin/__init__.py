"""What an administrator sets up inside a tenant: tokens and clients."""
