"""For users' own test suites: ``assert_unbiased``, ``assert_same``, and strategies for hypothesis.

The names load on first use, so only the strategies need hypothesis.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
