"""From rows of sentence and form to a grammar. `induction` runs the other modules in order."""
