"""The instruction sets that the kernels are built for. All give the same bytes."""

import os
from functools import cache
from typing import NamedTuple


class Isa(NamedTuple):
    name: str  # as oneDNN spells it
    lanes: int  # cells in a vector
    vnni: bool
    features: tuple[str, ...]


_AVX2 = ("avx2", "fma")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl")
ISAS = (
    Isa("AVX2", 8, False, _AVX2),
    Isa("AVX2_VNNI", 8, True, (*_AVX2, "avxvnni")),
    Isa("AVX512_CORE", 16, False, _AVX512),
    Isa("AVX512_CORE_VNNI", 16, True, (*_AVX512, "avx512vnni")),
)


@cache
def usable_isas() -> list[Isa]:
    """Those of this CPU, the best last. OpenVINO's `ONEDNN_MAX_CPU_ISA` limits them too."""
    import llvmlite.binding as llvm

    present = llvm.get_host_cpu_features()
    names = ["SSE41", "AVX", *(isa.name for isa in ISAS)]
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper()
    allowed = names[: names.index(limit) + 1] if limit in names else names
    return [isa for isa in ISAS if isa.name in allowed and all(map(present.get, isa.features))]
