"""Writing one kernel: loops, addresses and the vector operations that all layers share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from facesieve.kernels.int8.isa import Isa

Value = Any  # llvmlite's values have no annotations
I8, I16, I32, I64, F32 = *map(ir.IntType, (8, 16, 32, 64)), ir.FloatType()
SIGNATURE = ir.FunctionType(ir.VoidType(), [I64])
LANE = 16  # bytes; x86 packs and interleaves within each of these


@dataclass(frozen=True)
class Number:
    """An integer that is known only when the kernel runs."""

    builder: ir.IRBuilder
    value: Value

    def __add__(self, other: "Number | int") -> "Number":
        return Number(self.builder, self.builder.add(self.value, _raw(other)))

    def __sub__(self, other: "Number | int") -> "Number":
        return Number(self.builder, self.builder.sub(self.value, _raw(other)))

    def __mul__(self, other: "Number | int") -> "Number":
        return Number(self.builder, self.builder.mul(self.value, _raw(other)))

    def __floordiv__(self, other: int) -> "Number":
        return Number(self.builder, self.builder.udiv(self.value, _raw(other)))

    def __lt__(self, other: "Number | int") -> Value:
        return self.builder.icmp_signed("<", self.value, _raw(other))


@dataclass(frozen=True)
class Cursor:
    """An address that moves forwards."""

    builder: ir.IRBuilder
    variable: Value

    def take(self, size: int) -> Number:
        """Where it is. It then moves on by `size` bytes."""
        here = Number(self.builder, self.builder.load(self.variable))
        self.builder.store((here + size).value, self.variable)
        return here


def _raw(number: Number | int) -> Value:
    return number.value if isinstance(number, Number) else I64(number)


class Emitter:
    """A function whose one parameter is the address of its arguments."""

    def __init__(self, module: ir.Module, name: str, isa: Isa) -> None:
        function = ir.Function(module, SIGNATURE, name)
        function.attributes.add("nounwind")
        self.isa, self.ir = isa, ir.IRBuilder(function.append_basic_block())
        self.size = 4 * isa.lanes  # of a vector, in bytes
        self.bytes, self.words = ir.VectorType(I8, self.size), ir.VectorType(I16, 2 * isa.lanes)
        self.cells, self.floats = ir.VectorType(I32, isa.lanes), ir.VectorType(F32, isa.lanes)
        self._next_argument = Number(self.ir, function.args[0])

    def take(self, count: int) -> list[Number]:
        """The next arguments."""
        start, self._next_argument = self._next_argument, self._next_argument + 8 * count
        return [self.number_at(start + 8 * index) for index in range(count)]

    def arguments(self, call: Any) -> Any:
        """The next arguments, by the names in one of `calls`."""
        return call(*self.take(len(call._fields)))

    @contextmanager
    def loop(self, stop: Number, step: int = 1, start: Number | int = 0) -> Iterator[Number]:
        counter = self.variable(_raw(start))
        test, body, after = (self.ir.append_basic_block() for _ in range(3))
        self.ir.branch(test)
        self.ir.position_at_end(test)
        index = Number(self.ir, self.ir.load(counter))
        self.ir.cbranch(index < stop, body, after)
        self.ir.position_at_end(body)
        yield index
        self.ir.store((index + step).value, counter)
        self.ir.branch(test)
        self.ir.position_at_end(after)

    @contextmanager
    def until(self, cursor: "Cursor", end: Number) -> Iterator[None]:
        """A loop that runs at least once, and whose body moves the cursor."""
        body, after = (self.ir.append_basic_block() for _ in range(2))
        self.ir.branch(body)
        self.ir.position_at_end(body)
        yield
        self.ir.cbranch(cursor.take(0) < end, body, after)
        self.ir.position_at_end(after)

    def cursor(self, start: Number) -> "Cursor":
        return Cursor(self.ir, self.variable(start.value))

    def variable(self, first: Value) -> Value:
        with self.ir.goto_entry_block():
            place = self.ir.alloca(first.type)
        self.ir.store(first, place)
        return place

    def load(self, address: Number, kind: ir.Type) -> Value:
        return self.ir.load(self.ir.inttoptr(address.value, kind.as_pointer()), align=1, typ=kind)

    def number_at(self, address: Number) -> Number:
        return Number(self.ir, self.load(address, I64))

    def store(self, address: Number, value: Value) -> None:
        self.ir.store(value, self.ir.inttoptr(address.value, value.type.as_pointer()), align=1)

    def shuffle(self, order: Iterable[int], first: Value, second: Value = None) -> Value:
        indices = [I32(index) for index in order]
        mask = ir.Constant(ir.VectorType(I32, len(indices)), indices)
        return self.ir.shuffle_vector(first, first if second is None else second, mask)

    def repeated(self, value: Value, count: int) -> Value:
        alone = self.ir.insert_element(ir.VectorType(value.type, 1)(None), value, I32(0))
        return self.shuffle([0] * count, alone)

    def spread(self, number: Number, kind: ir.VectorType) -> Value:
        """A number in every element."""
        return self.repeated(self.ir.trunc(number.value, kind.element), kind.count)

    def broadcast(self, address: Number, kind: ir.VectorType, period: int = 1) -> Value:
        """The `period` elements at an address, over and over."""
        pattern = self.load(address, ir.VectorType(kind.element, period))
        return self.shuffle((index % period for index in range(kind.count)), pattern)

    def intrinsic(self, name: str, result: ir.Type, *values: Value) -> Value:
        module, name = self.ir.module, f"llvm.{name}"
        kind = ir.FunctionType(result, [value.type for value in values])
        return self.ir.call(module.globals.get(name) or ir.Function(module, kind, name), values)

    def fma(self, value: Value, scale: Value, bias: Value) -> Value:
        return self.intrinsic(f"fma.v{self.isa.lanes}f32", self.floats, value, scale, bias)

    def dot(self, total: Value, unsigned: Value, signed: Value) -> Value:
        """With VNNI: add each cell's four products."""
        cells = (self.ir.bitcast(value, self.cells) for value in (unsigned, signed))
        return self.intrinsic(f"x86.avx512.vpdpbusd.{8 * self.size}", self.cells, total, *cells)

    def pair_sums(self, unsigned: Value, signed: Value) -> Value:
        """Each two neighbouring products of bytes, added. The sum must fit in 16 bits."""
        factors = (self.ir.bitcast(value, self.bytes) for value in (unsigned, signed))
        return self._x86("pmadd.ub.sw", "pmaddubs.w", self.words, *factors)

    def word_dot(self, first: Value, second: Value) -> Value:
        """Each cell's two products of words, added."""
        factors = (self.ir.bitcast(value, self.words) for value in (first, second))
        return self._x86("pmadd.wd", "pmaddw.d", self.cells, *factors)

    def to_bytes(self, four: Sequence[Value], zero: Number | None = None) -> Value:
        """Round and saturate. Each lane gets four values from each of the vectors in turn."""
        if self.isa.lanes == 8:
            rounded = [self.intrinsic("x86.avx.cvt.ps2dq.256", self.cells, v) for v in four]
        else:
            rest = (self.cells(None), I16(-1), I32(4))  # no mask, and the usual rounding
            name = "x86.avx512.mask.cvtps2dq.512"
            rounded = [self.intrinsic(name, self.cells, v, *rest) for v in four]
        words = [self._x86("packssdw", "packssdw", self.words, *rounded[n : n + 2]) for n in (0, 2)]
        if zero:
            name, shift = f"sadd.sat.v{self.words.count}i16", self.spread(zero, self.words)
            words = [self.intrinsic(name, self.words, value, shift) for value in words]
        return self._x86("packuswb", "packuswb", self.bytes, *words)

    def _x86(self, narrow: str, wide: str, result: ir.Type, *values: Value) -> Value:
        name = f"x86.avx2.{narrow}" if self.isa.lanes == 8 else f"x86.avx512.{wide}.512"
        return self.intrinsic(name, result, *values)
