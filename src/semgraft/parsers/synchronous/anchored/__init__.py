"""Rules that hang each target symbol on one word and skip the others, for natural language."""
