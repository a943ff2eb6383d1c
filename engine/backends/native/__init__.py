"""Our own INT8 kernels on x86, and OpenVINO for whatever they do not cover."""

import hashlib
import logging
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from facesieve.engine.backend import Network
from facesieve.engine.backends.native.program import FILL, Program, Uncovered
from facesieve.engine.backends.openvino import MAX_STATIC_GRAPH_BYTES, OpenVino
from facesieve.export.folders import cache_folder, read_checked, write_checked
from facesieve.kernels import int8

if TYPE_CHECKING:
    from facesieve.kernels.int8.isa import Isa

log = logging.getLogger("facesieve")


class Native(OpenVino):
    """The kernels use one thread, whatever `threads` says."""

    def load(self, graph: Path) -> Network:
        from facesieve.engine.backends.native.network import NativeNetwork
        from facesieve.kernels.int8.isa import usable_isas

        otherwise = cache(partial(super().load, graph))
        if not usable_isas() or graph.stat().st_size > MAX_STATIC_GRAPH_BYTES:
            return otherwise()
        isa = usable_isas()[-1]
        program = compiled(graph, isa)
        return NativeNetwork(program, isa, otherwise) if program else otherwise()


def compiled(graph: Path, isa: "Isa") -> Program | None:
    """None if the kernels do not cover the graph. Either answer is cached."""
    import llvmlite.binding as llvm

    key = hashlib.sha256(repr((isa, llvm.llvm_version_info, llvm.get_process_triple())).encode())
    sources = (path for folder in (*__path__, *int8.__path__) for path in Path(folder).glob("*.py"))
    for path in (graph, *sorted(sources)):
        key.update(path.read_bytes())
    path = cache_folder() / "native" / f"{key.hexdigest()[:20]}.program"
    if not (stored := read_checked(path)):
        stored = msgspec.msgpack.encode(_build(graph, isa))
        with suppress(OSError):  # a full cache costs only time
            write_checked(path, stored)
    program: Program | None = msgspec.msgpack.decode(stored, type=Program | None)
    return program


def _build(graph: Path, isa: "Isa") -> Program | None:
    from facesieve.engine.backends.native.lowering import lower
    from facesieve.kernels.int8.build import object_code

    try:
        program = lower(graph, isa)
    except Uncovered as error:
        log.debug("OpenVINO runs %s, which has %s", graph.name, error)
        return None
    program.code = object_code([FILL, *(layer.kernel for layer in program.layers)], isa)
    return program


BACKEND = Native
