"""Runs a Python script as if the processor had AVX2 and nothing newer. It imports nothing of ours.

Usage: avx2_only.py SCRIPT [ARGUMENT...]

ONNX Runtime has no setting for this. Linux can make the CPUID instruction fault in one process
(see arch_prctl(2), and `cpuid_fault` in /proc/cpuinfo), so we answer it with the newer features
left out. Libraries ask only as they load. The answer needs the GIL, so OpenVINO, which asks from
other threads, would hang here.
"""

import ctypes
import mmap
import os
import runpy
import signal
import sys

_ARCH_PRCTL, _ARCH_SET_CPUID, _SA_SIGINFO = 158, 0x1012, 4
_CPUID = b"\x0f\xa2"
# push rbx; mov eax, [rdi]; mov ecx, [rdi+8]; cpuid; store eax, ebx, ecx and edx; pop rbx; ret
_ASK = bytes.fromhex("53 8b07 8b4f08 0fa2 8907 895f04 894f08 89570c 5b c3")
_REGISTERS, _INSTRUCTION = (18, 16, 19, 17), 21  # words of ucontext_t: rax, rbx, rcx, rdx; rip
# By leaf and subleaf, the bits of those registers that announce AVX-512, VNNI and AMX.
_HIDDEN = {(7, 0): (0, 0xDC230000, 0x5842, 0x3C0010C), (7, 1): (0x800030, 0, 0, 0x80430)}

_Answer = ctypes.c_uint32 * 4
_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_uint64))


def main() -> None:
    if sys.platform != "linux":
        sys.exit("hiding a processor's features needs Linux")
    libc = ctypes.CDLL(None)
    code = mmap.mmap(-1, len(_ASK), prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    code.write(_ASK)
    ask = ctypes.CFUNCTYPE(None, _Answer)(ctypes.addressof(ctypes.c_char.from_buffer(code)))

    def answer(number: int, details: int, context: "ctypes._Pointer[ctypes.c_uint64]") -> None:
        if ctypes.string_at(context[_INSTRUCTION], 2) != _CPUID:
            os.abort()  # a real fault
        values = _Answer(*(context[register] for register in _REGISTERS))
        hidden = _HIDDEN.get((values[0], values[2]), (0, 0, 0, 0))
        libc.syscall(_ARCH_PRCTL, _ARCH_SET_CPUID, 1)
        ask(values)
        libc.syscall(_ARCH_PRCTL, _ARCH_SET_CPUID, 0)
        for register, value, bits in zip(_REGISTERS, values, hidden, strict=True):
            context[register] = value & ~bits
        context[_INSTRUCTION] += len(_CPUID)

    handler = _Handler(answer)
    action = (ctypes.c_void_p * 19)(ctypes.cast(handler, ctypes.c_void_p), *[0] * 16, _SA_SIGINFO)
    libc.sigaction(signal.SIGSEGV, action, None)
    if libc.syscall(_ARCH_PRCTL, _ARCH_SET_CPUID, 0):
        sys.exit("this system cannot hide the processor's features")
    del sys.argv[0]
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        libc.syscall(_ARCH_PRCTL, _ARCH_SET_CPUID, 1)


if __name__ == "__main__":
    main()
