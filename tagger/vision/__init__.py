"""From pixels to people, parts, objects and appearance."""
