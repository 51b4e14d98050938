"""Just enough over LLVM's builder to write vector arithmetic with operators, and compile it for this processor.

Numba would give the same machine code, but importing it takes longer than combining a gigabyte does.
"""

import threading
from functools import cache
from typing import Any, Self

from rewardproof.core.errors import RewardproofError, import_extra

ir: Any = import_extra("llvmlite.ir", "steer", "steer")
llvm: Any = import_extra("llvmlite.binding", "steer", "steer")

WIDTH = 16
I16, I32, I64 = (ir.IntType(bits) for bits in (16, 32, 64))
F16, F32, F64 = ir.HalfType(), ir.FloatType(), ir.DoubleType()

_compiling = threading.Lock()
_engines: list[Any] = []


class Lanes:
    """`WIDTH` numbers of one type. Integers are unsigned."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    @classmethod
    def each(cls, builder: Any, scalar: Any) -> Self:
        first = builder.insert_element(ir.Constant(vector(scalar.type), None), scalar, I32(0))
        return cls(builder, builder.shuffle_vector(first, first, ir.Constant(vector(I32), None)))

    def __add__(self, other: "Operand") -> "Lanes":
        return self._with("add", other)

    def __sub__(self, other: "Operand") -> "Lanes":
        return self._with("sub", other)

    def __mul__(self, other: "Operand") -> "Lanes":
        return self._with("mul", other)

    def __and__(self, other: "Operand") -> "Lanes":
        return self._with("and_", other)

    def __xor__(self, other: "Operand") -> "Lanes":
        return self._with("xor", other)

    def __lshift__(self, other: "Operand") -> "Lanes":
        return self._with("shl", other)

    def __rshift__(self, other: "Operand") -> "Lanes":
        return self._with("lshr", other)

    def like(self, other: "Operand") -> "Lanes":
        return other if isinstance(other, Lanes) else Lanes(self.builder, ir.Constant(self.value.type, other))

    def to(self, cast: str, kind: Any) -> "Lanes":
        return Lanes(self.builder, getattr(self.builder, cast)(self.value, vector(kind)))

    def holds(self, relation: str, other: "Operand") -> "Lanes":
        compare = self.builder.fcmp_ordered if self._is_real else self.builder.icmp_unsigned
        return Lanes(self.builder, compare(relation, self.value, self.like(other).value))

    def unless(self, condition: "Lanes", other: "Operand") -> "Lanes":
        return Lanes(self.builder, self.builder.select(condition.value, self.like(other).value, self.value))

    def through(self, intrinsic: str, *others: "Lanes") -> "Lanes":
        """One of LLVM's functions of reals, such as `floor` or `fma`."""
        kind, module, values = self.value.type, self.builder.module, [each.value for each in (self, *others)]
        name = f"llvm.{intrinsic}.v{WIDTH}{kind.element.intrinsic_name}"
        function = module.globals.get(name) or ir.Function(module, ir.FunctionType(kind, [kind] * len(values)), name)
        return Lanes(self.builder, self.builder.call(function, values))

    @property
    def _is_real(self) -> bool:
        return not isinstance(self.value.type.element, ir.IntType)

    def _with(self, operation: str, other: "Operand") -> "Lanes":
        apply = getattr(self.builder, f"f{operation}" if self._is_real else operation)
        return Lanes(self.builder, apply(self.value, self.like(other).value))


Operand = Lanes | float | list[int]


def vector(kind: Any) -> Any:
    return ir.VectorType(kind, WIDTH)


def address_of(function: Any) -> int:
    with _compiling:
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(str(function.module)), _machine())
        engine.finalize_object()
        _engines.append(engine)
        return int(engine.get_function_address(function.name))


def _machine() -> Any:
    """An engine takes ownership of its machine, so each needs a new one."""
    target, processor, features = _host()
    return target.create_target_machine(cpu=processor, features=features, opt=2)


@cache
def _host() -> tuple[Any, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    if "-f16c" in features.split(","):
        raise RewardproofError("steer needs a processor with F16C, which x86 ones have had since 2013")
    return llvm.Target.from_default_triple(), llvm.get_host_cpu_name(), features
