"""The SQLite catalog: tables, writes and queries."""
