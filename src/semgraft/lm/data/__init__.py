"""From files to sentences: their tokens, and what a model may know of their structure."""
