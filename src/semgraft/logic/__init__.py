"""From English to logic: scope readings, formulas, and entailment with a proof.

A sentence goes one way: `structure`, `constructions`, `scope`, `translation`, `prover`.
"""
