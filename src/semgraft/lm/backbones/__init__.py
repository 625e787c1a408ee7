"""From sentences to batches of a pretrained model's hidden states."""
