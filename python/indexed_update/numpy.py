"""NumPy, except that its creation functions give traced arrays inside a trace.

>>> import indexed_update as iu, indexed_update.numpy as np
>>> @iu.jit
... def count(ids):
...     out = np.zeros(3)
...     np.add.at(out, ids, 1)
...     return out
>>> count(np.array([0, 2, 2]))
array([1., 0., 2.])
"""

import typing as _typing

import numpy as _np

from ._core.trace import is_tracing as _is_tracing
from ._numpy import forwarding as _forwarding

if _typing.TYPE_CHECKING:
    from numpy import *  # noqa: F403
else:
    __all__ = list(_np.__all__)
    __version__ = _np.__version__
    # This makes a package, whose submodules are NumPy's.
    __path__ = []
    _forwarding.forward_submodules(__name__)
    globals().update(_forwarding.make_creators(__name__))

    def __getattr__(name: str) -> _typing.Any:
        if name not in _forwarding.STAND_INS:
            return globals().setdefault(name, getattr(_np, name))
        return _forwarding.STAND_INS[name] if _is_tracing() else getattr(_np, name)

    def __dir__() -> list[str]:
        return _np.__dir__()
