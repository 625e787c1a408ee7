"""Whole language models, and their folders."""
