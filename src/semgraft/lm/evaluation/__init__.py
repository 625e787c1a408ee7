"""Using a model: perplexity, surprisal, comparisons and samples."""
