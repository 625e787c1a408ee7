"""Model folders, checkpoints, metric logs and settings."""
