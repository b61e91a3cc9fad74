"""The SQLite file: where it lies, connections to it, its tables and its upgrades."""
