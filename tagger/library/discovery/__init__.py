"""Finding out which files there are: listing folders, and comparing them with the catalog."""
