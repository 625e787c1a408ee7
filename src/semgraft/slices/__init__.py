"""From an anchored graph to a slice for each token of a language model."""

from semgraft.slices.bits import BITS, Density, bit_matrix, codes_of
from semgraft.slices.encodings import full_vectors
from semgraft.slices.files import density, records, sliced, slices
from semgraft.slices.relatives import Relative, Slice, slice_graph
from semgraft.slices.tokens import Tokenizer, Tokens

__all__ = [
    "BITS",
    "Density",
    "Relative",
    "Slice",
    "Tokenizer",
    "Tokens",
    "bit_matrix",
    "codes_of",
    "density",
    "full_vectors",
    "records",
    "slice_graph",
    "sliced",
    "slices",
]
