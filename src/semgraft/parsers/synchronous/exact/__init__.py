"""Rules that account for every word, found by shortening the description of the data."""
