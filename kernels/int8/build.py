"""From the names of kernels to machine code."""

from collections.abc import Callable, Iterable

import llvmlite.binding as llvm
from llvmlite import ir

from facesieve.kernels.int8 import dense, depthwise, moves
from facesieve.kernels.int8.calls import ROW
from facesieve.kernels.int8.emitter import SIGNATURE, Emitter
from facesieve.kernels.int8.isa import Isa
from facesieve.kernels.int8.library import RUN, target_machine


def object_code(names: Iterable[str], isa: Isa) -> bytes:
    """A name is a kernel's function and then its parameters, as in `halve.3`."""
    kernels: dict[str, Callable[..., None]] = {RUN: _run}
    for module_of_kernels in (dense, depthwise, moves):
        kernels |= vars(module_of_kernels)
    module, machine = ir.Module(), target_machine(isa)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for name in sorted({RUN, *names}):
        function, *parameters = name.split(".")
        emitter = Emitter(module, name, isa)
        kernels[function](emitter, *map(int, parameters))
        emitter.ir.ret_void()
    parsed = llvm.parse_assembly(str(module))
    parsed.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(parsed, builder)
    return bytes(machine.emit_object(parsed))


def _run(e: Emitter) -> None:
    """Make each call of a table."""
    table, count = e.take(2)
    with e.loop(count) as index:
        row = table + index * (8 * ROW)
        kernel = e.ir.inttoptr(e.number_at(row).value, SIGNATURE.as_pointer())
        e.ir.call(kernel, [(row + 8).value])
