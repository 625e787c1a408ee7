"""From text to semantic graphs, and from graphs to language models.

`__init__.pyi` lists the public names. Each is imported on first use.
"""

import lazy_loader

from semgraft import environment  # noqa: F401

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
