"""For maintainers: programs that are not part of the package."""
