"""Postgres: the pool, transactions, migrations and the embedded server. The only importer of asyncpg."""
