"""R's linear-model toolkit: R's formulas in, R's numbers and R's text out."""

import lazy_loader

# __init__.pyi lists the public names. Each is imported on first use, so that a program pays only for what it calls.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
