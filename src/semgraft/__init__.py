"""From text to semantic graphs, and from graphs to language models.

`__init__.pyi` lists the public names. Each is imported on first use.
"""

import lazy_loader

from semgraft import environment  # noqa: F401
from semgraft.errors import naming_extras

__version__ = "0.1.0"
_find, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = naming_extras()(_find)
