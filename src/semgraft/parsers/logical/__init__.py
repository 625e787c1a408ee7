"""What only the parsers of logical forms share."""
