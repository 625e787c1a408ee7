"""DEAR and LEAR: parsers that compose words, and learn from a reward alone."""
