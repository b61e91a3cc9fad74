"""XMP: reading what the user wrote, and keeping our keywords in sidecars."""
