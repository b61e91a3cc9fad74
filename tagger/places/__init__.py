"""Towns, regions and countries by name and by position, with no network."""
