; A pixel shader's inputs and packed outputs, up to gfx10.

define amdgpu_ps void @interpolate(i32 inreg %m0, float %i, float %j) {
  %first = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 3, i32 %m0)
  %value = call float @llvm.amdgcn.interp.p2(float %first, float %j, i32 1, i32 3, i32 %m0)
  %flat = call float @llvm.amdgcn.interp.mov(i32 2, i32 3, i32 0, i32 %m0)
  %pair = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %value, float %flat)
  call void @llvm.amdgcn.exp.compr.v2f16(i32 1, i32 15, <2 x half> %pair, <2 x half> %pair, i1 1, i1 1)
  ret void
}
