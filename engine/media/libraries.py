"""Telling a broken library, which stops the run, from a damaged file, which gets a record."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from facesieve.engine.errors import NotMedia, Refused, Transient
from facesieve.engine.media.samples import sample
from facesieve.export.errors import RunError

# By the format of the sample that tries them.
_LIBRARIES = {
    "exr": "av",
    "heic": "av or pi-heif",
    "jpeg": "simplejpeg",
    "jxl": "imagecodecs",
    "jxr": "imagecodecs",
    "ktx": "astc-encoder-py or imagecodecs",
    "mp4": "av",
    "patterned pdf": "pikepdf",
    "pdf": "pypdfium2",
    "png": "imagecodecs or numba",
    "psd": "imagecodecs",
    "raw": "rawpy",
    "bigtiff": "tifffile",
}
_proven: set[str] = set()


@contextmanager
def blamed_if_broken(kind: str, decode: Callable[[str, bytes], object]) -> Iterator[None]:
    """At the first failure, `decode` gets a sound sample. If that fails too, raise RunError."""
    try:
        yield
    except (Refused, NotMedia, Transient, MemoryError, RunError):
        raise
    except ImportError as error:
        raise _broken(kind, error) from error
    except Exception:
        if kind not in _proven:
            try:
                decode(kind, sample(kind.split()[-1]))
            except MemoryError:
                raise
            except Exception as error:
                raise _broken(kind, error) from error
            _proven.add(kind)
        raise


def _broken(kind: str, error: Exception) -> RunError:
    return RunError(
        f"the library {_LIBRARIES.get(kind, 'pillow')} cannot decode a sound {kind} file "
        f"({type(error).__name__}: {error}); install facesieve again, then resume the scan"
    )
