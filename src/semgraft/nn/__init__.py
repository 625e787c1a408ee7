"""Torch parts that several models use."""
