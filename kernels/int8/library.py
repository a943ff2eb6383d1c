"""Built kernels, loaded into this process."""

import ctypes

import llvmlite.binding as llvm
import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.int8.isa import Isa

RUN = "run"


def target_machine(isa: Isa) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu="x86-64-v4" if isa.lanes == 16 else "x86-64-v3",
        features=",".join(f"+{name}" for name in isa.features),
        opt=3,
        jit=True,
    )


class Library:
    def __init__(self, code: bytes, isa: Isa) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine(isa))
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self._run = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.address(RUN))

    def address(self, kernel: str) -> int:
        return int(self._engine.get_function_address(kernel))

    def run(self, calls: NDArray[np.int64]) -> None:
        """Make the calls in order, without the GIL."""
        self._run((ctypes.c_int64 * 2)(calls.ctypes.data, len(calls)))
