"""One file's whole analysis, which knows no catalog."""
