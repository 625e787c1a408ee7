"""The slice paper's studies: which layer predicts slices, and how good they must be."""
