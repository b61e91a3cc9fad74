"""What analysis found, stored once for all files with the same content."""
