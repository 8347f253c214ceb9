; A pixel shader's inputs, from gfx11 on.

define amdgpu_ps half @interpolate(i32 inreg %m0, float %i, float %j) {
  %loaded = call float @llvm.amdgcn.lds.param.load(i32 2, i32 5, i32 %m0)
  %first = call float @llvm.amdgcn.interp.inreg.p10(float %loaded, float %i, float %loaded)
  %value = call float @llvm.amdgcn.interp.inreg.p2(float %loaded, float %j, float %first)
  %low = call float @llvm.amdgcn.interp.inreg.p10.f16(float %loaded, float %value, float %loaded, i1 1)
  %short = call half @llvm.amdgcn.interp.inreg.p2.f16(float %loaded, float %j, float %low, i1 1)
  ret half %short
}
