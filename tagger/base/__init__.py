"""What every layer may use: errors, paths, safe writes and child processes."""
