// What only gfx1250 has: VGPRs beyond v255, literals of 64 bits, scaled matrices, and transfers straight into LDS.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define ID __builtin_amdgcn_workitem_id_x()
#define TILES 100

__attribute__((reqd_work_group_size(32, 1, 1)))
kernel void crowded(global float8 *c, global half16 *h, local float *shared, int rounds) {
  float8 sums[TILES];
  _Pragma("unroll") for (int tile = 0; tile < TILES; tile++) sums[tile] = c[ID + 32 * tile];
  for (int round = 0; round < rounds; round++) {
    half16 a = h[ID + round], b = h[round];
    _Pragma("unroll") for (int tile = 0; tile < TILES; tile += 3) {
      sums[tile] = __builtin_amdgcn_wmma_f32_16x16x32_f16(0, a, 0, b, 0, sums[tile], 0, 0);
      sums[(tile + 1) % TILES].s1 = sums[tile].s0 * 1.5f + sums[(tile + 50) % TILES].s2;
      shared[ID + tile] = __builtin_amdgcn_rcpf(sums[(tile + 70) % TILES].s3);
    }
  }
  _Pragma("unroll") for (int tile = 0; tile < TILES; tile++) c[ID + 32 * tile] = sums[tile];
}

kernel void long_literals(global double *d, global ulong *u, ulong key) {
  d[ID] = d[ID] * 0.1 + d[ID + 64] * 1.5 + 3.3;
  u[ID] = (u[ID] + 0x123456789abcdUL) * (key ^ 0xfedcba9876543210UL);
}

kernel void scaled(global float8 *c, global int16 *m, int scale) {
  c[ID] = __builtin_amdgcn_wmma_scale_f32_16x16x128_f8f6f4(0, m[ID], 1, m[ID + 1], 0, c[ID], 1, 0, scale, 0, 0, ID, 0, 0);
}

kernel void transfers(global int *from, global int *to, local int *shared, int4 group0, int8 group1) {
  __builtin_amdgcn_global_load_async_to_lds_b32(from + ID, shared + ID, 0, 0);
  __builtin_amdgcn_tensor_load_to_lds_d2(group0, group1, 0);
  int own = from[ID + 64];
  __builtin_amdgcn_s_wait_asynccnt(0);
  __builtin_amdgcn_s_wait_tensorcnt(0);
  to[ID] = shared[ID ^ 1] + own;
}
