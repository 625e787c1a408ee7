"""What a language model knows of structure: stimuli, test suites and reading times."""
