"""Language models that read or predict graph slices. There is a call for each `lm` command.

`__init__.pyi` lists them. Each is imported on first use, so that this package loads no torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
