"""What the chapters' cells import: types, scripted models, tools and the live view."""

import lazy_loader

# The names are in `__init__.pyi`. Most of them need openai, which takes a second to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
