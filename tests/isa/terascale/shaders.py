"""Shaders for llc, written to reach as many kinds of TeraScale instruction as it can make."""

from tests.support import run

PROCESSORS = {"r600": "r600", "r700": "rv770", "evergreen": "cypress", "cayman": "cayman"}

_FUNCTIONS = ("sin", "cos", "exp2", "log2", "sqrt", "floor", "ceil", "trunc", "rint", "fabs")
_FLOAT_STEPS = [
    *(f"call float @llvm.{name}.f32(float A)" for name in _FUNCTIONS),
    *(f"{name} float A, B" for name in ("fadd", "fsub", "fmul", "fdiv")),
    "call float @llvm.maxnum.f32(float A, float B)",
    "call float @llvm.minnum.f32(float A, float 7.0)",
    "call float @llvm.r600.recipsqrt.clamped.f32(float A)",
]
_INTEGER_STEPS = [
    *(f"{name} i32 A, B" for name in ["add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "udiv"]),
    *(f"call i32 @llvm.{name}.i32(i32 A, i32 B)" for name in ("smax", "smin", "umax", "umin")),
    "add i32 A, -1",
    "xor i32 A, 305419896",
]
_EVERGREEN_STEPS = [
    "call i32 @llvm.ctpop.i32(i32 A)",
    "call i32 @llvm.ctlz.i32(i32 A, i1 true)",
    "call i32 @llvm.cttz.i32(i32 A, i1 true)",
    "call i32 @llvm.fshr.i32(i32 A, i32 B, i32 7)",
]


def _chain(prefix, steps):
    """Each step reads the two results before it, starting from %prefix0 and %prefix1."""
    lines = [
        f"%{prefix}{number + 2} = " + step.replace("A", f"%{prefix}{number + 1}").replace("B", f"%{prefix}{number}")
        for number, step in enumerate(steps)
    ]
    return "\n".join(lines), f"%{prefix}{len(steps) + 1}"


def _pixel_shader():
    floats, last_float = _chain("f", _FLOAT_STEPS)
    integers, last_integer = _chain("i", _INTEGER_STEPS)
    return f"""
define amdgpu_ps void @shade(<4 x float> inreg %position, <4 x float> inreg %colour) {{
start:
  %f0 = extractelement <4 x float> %position, i32 0
  %f1 = extractelement <4 x float> %colour, i32 1
  %scale = load <4 x float>, ptr addrspace(8) getelementptr ([9 x <4 x float>], ptr addrspace(8) null, i64 0, i32 2)
  {floats}
  %i0 = fptosi float {last_float} to i32
  %i1 = fptoui float %f3 to i32
  {integers}
  %signed = sitofp i32 {last_integer} to float
  %is_large = fcmp ogt float %signed, 3.0
  br i1 %is_large, label %loop, label %done
loop:
  %place = phi <4 x float> [%position, %start], [%texel, %loop]
  %texel = call <4 x float> @llvm.r600.tex(<4 x float> %place, i32 1, i32 2, i32 0, i32 3, i32 4, i32 1, i32 1, i32 0, i32 1)
  %alpha = extractelement <4 x float> %texel, i32 3
  %again = fcmp oge float %alpha, 0.5
  br i1 %again, label %loop, label %done
done:
  %found = phi <4 x float> [%texel, %loop], [%colour, %start]
  %shadow = call <4 x float> @llvm.r600.texc(<4 x float> %found, i32 0, i32 0, i32 0, i32 5, i32 6, i32 1, i32 1, i32 1, i32 1)
  %dot = call float @llvm.r600.dot4(<4 x float> %shadow, <4 x float> %scale)
  %is_negative = fcmp olt float %dot, 0.0
  %chosen = select i1 %is_negative, float %f1, float %f4
  %result = insertelement <4 x float> %found, float %chosen, i32 0
  call void @llvm.r600.store.swizzle(<4 x float> %result, i32 0, i32 0)
  ret void
}}"""  # noqa: E501


def _kernels():
    integers, last = _chain("i", _EVERGREEN_STEPS)
    return f"""
@shared = internal addrspace(3) global [64 x i32] undef
define amdgpu_kernel void @mix(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {{
  %vector = load <4 x i32>, ptr addrspace(1) %in
  %i0 = extractelement <4 x i32> %vector, i32 0
  %z = extractelement <4 x i32> %vector, i32 2
  %slot = getelementptr [64 x i32], ptr addrspace(3) @shared, i32 0, i32 %n
  store i32 %z, ptr addrspace(3) %slot
  call void @llvm.r600.group.barrier()
  %i1 = atomicrmw add ptr addrspace(3) @shared, i32 4 seq_cst
  {integers}
  %read = load i32, ptr addrspace(3) %slot
  %raised = shl i32 %read, 24
  %byte = ashr i32 %raised, 24
  %sum = add i32 {last}, %byte
  store i32 %sum, ptr addrspace(1) %out
  ret void
}}
define amdgpu_kernel void @narrow(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
  %short = load i16, ptr addrspace(1) %in
  %byte = trunc i16 %short to i8
  store i8 %byte, ptr addrspace(1) %out
  ret void
}}"""


def compile_shaders(family, folder):
    """The path of an object file, and llc's own listing of it."""
    source = folder / f"{family}.ll"
    source.write_text(_pixel_shader() + (_kernels() if family in ("evergreen", "cayman") else ""))
    command = ("llc-22", "-mtriple=r600", f"-mcpu={PROCESSORS[family]}", source)
    run(*command, "-filetype=obj", "-o", source.with_suffix(".o"))
    return source.with_suffix(".o"), run(*command, "-o", "-")
