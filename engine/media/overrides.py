"""Settings that libraries keep in globals, changed only while we use them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

_LOCK = threading.RLock()  # two threads must not restore each other's values


@contextmanager
def overridden(module: ModuleType, **settings: object) -> Iterator[None]:
    with _LOCK:
        before = {name: getattr(module, name) for name in settings}
        vars(module).update(settings)
        try:
            yield
        finally:
            vars(module).update(before)
