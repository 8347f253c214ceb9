"""Seeded programs for llc, with full bundles, nested conditions and loops, constants, fetches and stores."""

import random
import struct
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from tests.support import run

_BINARY = ("add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr")
_UNARY = ("sin", "exp2", "sqrt", "floor", "fabs", "trunc")


class Compiled(NamedTuple):
    code: bytes
    gprs: int
    stack: int


class _Writer:
    def __init__(self, seed, is_kernel):
        self.chance, self.is_kernel = random.Random(seed), is_kernel
        self.lines, self.block, self.count = [], "start", 0

    def fresh(self):
        self.count += 1
        return f"v{self.count}"

    def value(self, text):
        self.lines.append(f"%{(name := self.fresh())} = {text}")
        return f"%{name}"

    def begin(self, block):
        self.lines.append(f"{block}:")
        self.block = block

    def operand(self, live):
        roll = self.chance.random()
        if roll < 0.15:
            return str(self.chance.choice([1, 2, 7, 1000, -3, 0x3F800000]))
        if roll < 0.3:
            place = f"getelementptr (i32, ptr addrspace(8) null, i32 {self.chance.randrange(24)})"
            return (
                self.chance.choice(["%n", "%m"])
                if self.is_kernel
                else self.value(f"load i32, ptr addrspace(8) {place}")
            )
        return self.chance.choice(live)

    def operation(self, live):
        chance, a, b = self.chance, self.chance.choice(live), self.operand(live)
        roll = chance.random()
        if roll < 0.45:
            return self.value(f"{chance.choice(_BINARY)} i32 {a}, {b}")
        if roll < 0.55:
            test = self.value(f"icmp {chance.choice(['eq', 'sgt', 'ult'])} i32 {a}, {b}")
            return self.value(f"select i1 {test}, i32 {self.operand(live)}, i32 {chance.choice(live)}")
        if roll < 0.62 and self.is_kernel:
            return self.value(
                f"load i32, ptr addrspace(1) {self.value(f'getelementptr i32, ptr addrspace(1) %in, i32 {a}')}"
            )
        x, y = self.value(f"bitcast i32 {a} to float"), self.value(f"bitcast i32 {b} to float")
        if roll < 0.7:
            x = self.value(f"call float @llvm.{chance.choice(_UNARY)}.f32(float {x})")
        elif roll < 0.75:
            return self.value(f"fptosi float {x} to i32")
        elif roll < 0.85:
            z = self.value(f"bitcast i32 {chance.choice(live)} to float")
            x = self.value(f"call float @llvm.fmuladd.f32(float {x}, float {y}, float {z})")
        else:
            x = self.value(f"{chance.choice(['fadd', 'fsub', 'fmul'])} float {x}, {y}")
        return self.value(f"bitcast float {x} to i32")

    def straight(self, live):
        for _ in range(self.chance.randrange(1, 3)):
            live = [self.value(f"xor i32 {self.operation(live)}, {one}") for one in live]
        return live

    def condition(self, live, depth):
        test, before = self.value(f"icmp sgt i32 {live[0]}, {live[-1]}"), self.block
        then, otherwise, after = self.fresh(), self.fresh(), self.fresh()
        has_else = self.chance.random() < 0.4
        self.lines.append(f"br i1 {test}, label %{then}, label %{otherwise if has_else else after}")
        arms = [] if has_else else [(live, before)]
        for block in (then, otherwise) if has_else else (then,):
            self.begin(block)
            arms.append((self.body(live, depth - 1), self.block))
            self.lines.append(f"br label %{after}")
        self.begin(after)
        (first, one), (second, other) = arms
        return [self.value(f"phi i32 [{a}, %{one}], [{b}, %{other}]") for a, b in zip(first, second, strict=True)]

    def loop(self, live, depth):
        before, top, after = self.block, self.fresh(), self.fresh()
        self.lines.append(f"br label %{top}")
        self.begin(top)
        at, carried = len(self.lines), [f"%{self.fresh()}" for _ in live]
        left = self.body(carried, depth - 1)
        self.lines[at:at] = [
            f"{name} = phi i32 [{first}, %{before}], [{again}, %{self.block}]"
            for name, first, again in zip(carried, live, left, strict=True)
        ]
        self.lines.append(f"br i1 {self.value(f'icmp ult i32 {left[0]}, {left[1]}')}, label %{top}, label %{after}")
        self.begin(after)
        return left

    def body(self, live, depth):
        live = self.straight(live)
        if depth:
            live = self.chance.choice([self.condition, self.condition, self.loop])(live, depth)
        return self.straight(live) if self.chance.random() < 0.5 else live

    def function(self, name, depth):
        live = [self.value(f"extractelement <4 x i32> %given, i32 {index % 4}") for index in range(5)]
        live = self.body(live, depth)
        live[0], vector = self.value(f"add i32 {live[0]}, {live[4]}"), "poison"
        for index in range(4):
            vector = self.value(f"insertelement <4 x i32> {vector}, i32 {live[index]}, i32 {index}")
        if self.is_kernel:
            head = f"amdgpu_kernel void @{name}(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n, i32 %m)"
            first, last = "load <4 x i32>, ptr addrspace(1) %in", f"store <4 x i32> {vector}, ptr addrspace(1) %out"
        else:
            head = (
                f"{self.chance.choice(['amdgpu_ps', 'amdgpu_vs'])} void @{name}(<4 x float> inreg %a, <4 x float> "
                "inreg %b)"
            )
            first, colour = (
                "bitcast <4 x float> %b to <4 x i32>",
                self.value(f"bitcast <4 x i32> {vector} to <4 x float>"),
            )
            last = f"call void @llvm.r600.store.swizzle(<4 x float> {colour}, i32 0, i32 0)"
        return "\n".join([f"define {head} {{", "start:", f"%given = {first}", *self.lines, last, "ret void", "}"])


def compile_random(processor, seeds, folder):
    """Each with the counts that llc states for it."""
    has_stores = processor not in ("r600", "rv770")
    source = folder / f"{processor}.ll"
    source.write_text(
        "\n".join(_Writer(seed, has_stores and seed % 2).function(f"f{seed}", seed % 5) for seed in seeds)
    )
    run("llc-22", "-mtriple=r600", f"-mcpu={processor}", source, "-filetype=obj", "-o", source.with_suffix(".o"))
    with source.with_suffix(".o").open("rb") as file:
        elf = ELFFile(file)
        code, config = (elf.get_section_by_name(name).data() for name in (".text", ".AMDGPU.config"))
        symbols = [
            one for one in elf.get_section_by_name(".symtab").iter_symbols() if one["st_info"]["type"] == "STT_FUNC"
        ]
    resources = [value for key, value in struct.iter_unpack("<II", config) if key not in (0x2880C, 0x288E8)]
    return [
        Compiled(code[symbol["st_value"] :][: symbol["st_size"]], value & 0xFF, value >> 8 & 0xFF)
        for symbol, value in zip(sorted(symbols, key=lambda one: one["st_value"]), resources, strict=True)
    ]
