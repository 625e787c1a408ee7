"""Tokens, words, sentences and lemmas."""
