"""Sweeps, and the reproductions of the two papers."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach(__name__, ["dear", "english", "slices"])
