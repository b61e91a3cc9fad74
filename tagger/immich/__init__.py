"""Tags and albums to an Immich server, and names back from it."""
