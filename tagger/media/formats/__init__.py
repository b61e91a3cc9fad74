"""A reader for each photo format. They parse headers at once and decode pixels on demand."""
