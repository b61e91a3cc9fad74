"""What every layer may use: errors, paths and safe writes."""
