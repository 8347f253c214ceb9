; Graphics stages: images, typed buffers and exports. They draw nothing useful.

define amdgpu_ps void @pixel(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %u, float %v, float %w, i32 %x) {
  %plain = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %u, float %v, <8 x i32> %image, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  %a = extractelement <4 x float> %plain, i32 0
  %b = extractelement <4 x float> %plain, i32 3
  %sloped = call <2 x float> @llvm.amdgcn.image.sample.c.d.o.3d.v2f32.f32.f32(i32 5, i32 %x, float %b, float %v, float %u, float %w, float %a, float %v, float %b, float %w, float %u, float %a, <8 x i32> %image, <4 x i32> %sampler, i1 1, i32 0, i32 1)
  %c = extractelement <2 x float> %sloped, i32 1
  %gathered = call <4 x float> @llvm.amdgcn.image.gather4.l.cube.v4f32.f32(i32 2, float %c, float %w, float %u, float %a, <8 x i32> %image, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  %d = extractelement <4 x float> %gathered, i32 2
  %loaded = call {float, i32} @llvm.amdgcn.image.load.mip.2darray.sl_f32i32s.i32(i32 1, i32 %x, i32 1, i32 %x, i32 2, <8 x i32> %image, i32 1, i32 0)
  %e = extractvalue {float, i32} %loaded, 0
  %status = extractvalue {float, i32} %loaded, 1
  %old = call i32 @llvm.amdgcn.image.atomic.cmpswap.2d.i32.i32(i32 %status, i32 %x, i32 %x, i32 3, <8 x i32> %image, i32 0, i32 0)
  %size = call <4 x float> @llvm.amdgcn.image.getresinfo.2d.v4f32.i32(i32 15, i32 %old, <8 x i32> %image, i32 0, i32 0)
  call void @llvm.amdgcn.image.store.2dmsaa.v4f32.i32(<4 x float> %size, i32 15, i32 %old, i32 %x, i32 0, <8 x i32> %image, i32 0, i32 2)
  %alive = fcmp ogt float %e, 0.0
  call void @llvm.amdgcn.kill(i1 %alive)
  call void @llvm.amdgcn.exp.f32(i32 8, i32 1, float %d, float poison, float poison, float poison, i1 0, i1 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %b, float %c, float %d, float %e, i1 1, i1 1)
  ret void
}

define amdgpu_vs void @vertex(<4 x i32> inreg %buffer, i32 inreg %base, i32 %index, i32 %offset) {
  %position = call <4 x float> @llvm.amdgcn.struct.tbuffer.load.v4f32(<4 x i32> %buffer, i32 %index, i32 %offset, i32 %base, i32 22, i32 0)
  %scale = call float @llvm.amdgcn.s.buffer.load.f32(<4 x i32> %buffer, i32 4096, i32 0)
  %bias = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buffer, i32 16, i32 0, i32 3)
  %x = extractelement <4 x float> %position, i32 0
  %y = extractelement <4 x float> %position, i32 3
  %z = fmul float %x, %scale
  call void @llvm.amdgcn.struct.buffer.store.format.v4f32(<4 x float> %position, <4 x i32> %buffer, i32 %index, i32 8, i32 0, i32 0)
  call void @llvm.amdgcn.s.sendmsg(i32 1, i32 %base)
  call void @llvm.amdgcn.exp.f32(i32 12, i32 15, float %x, float %y, float %z, float %bias, i1 1, i1 0)
  ret void
}
