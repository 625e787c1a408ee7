"""Language models that read or predict graph slices. There is a call for each `lm` command.

`__init__.pyi` lists them. Each is imported on first use, so that this package loads no torch.
"""

import lazy_loader

from semgraft.errors import naming_extras

_find, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = naming_extras()(_find)
