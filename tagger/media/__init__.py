"""From a file to upright pixels, metadata and video frames."""
