"""Language models trained from nothing: an LSTM, and a model that composes phrases on a stack."""
