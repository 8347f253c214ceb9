// Kernels that make the compiler use as many kinds of instruction as it can. They compute nothing useful.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define ID __builtin_amdgcn_workitem_id_x()
#define HAS(name) __has_builtin(__builtin_amdgcn_##name)

#define INTEGERS(T)                                                                  \
  kernel void integers_##T(global T *p, constant T *c, T k, int n) {                 \
    T a = p[ID], b = p[ID + 64], sum = c[n];                                         \
    for (int i = 0; i < n; i++) {                                                    \
      sum += a * b + (a >> (T)3) - (b << (T)2) + (a > k ? a : b) + c[i];             \
      a = (a ^ sum) | (b & (T)0x55);                                                 \
      b = b / (k | (T)1) + a % (T)7 + (~sum & k);                                    \
    }                                                                                \
    p[ID - 3] = sum;                                                                 \
  }
#define FLOATS(T, S)                                                                 \
  kernel void floats_##T(global T *p, T k, int n) {                                  \
    T a = p[ID], b = p[ID + 64], sum = (S)0.5;                                       \
    for (int i = 0; i < n; i++) {                                                    \
      sum = sum * a + (S)3.25 - __builtin_elementwise_abs(b) * (S)0.1591549430918953; \
      a = __builtin_elementwise_max(-a, b) / k + __builtin_elementwise_floor(sum);   \
      b = a < sum ? b * (S)100.0 : __builtin_elementwise_sqrt(-b) * (S)2.0;          \
    }                                                                                \
    p[ID] = sum;                                                                     \
  }
INTEGERS(char4) INTEGERS(uchar8) INTEGERS(short) INTEGERS(ushort2) INTEGERS(short4)
INTEGERS(int) INTEGERS(uint4) INTEGERS(long) INTEGERS(ulong2)
FLOATS(half, half) FLOATS(half2, half) FLOATS(half8, half) FLOATS(float, float) FLOATS(float8, float)
FLOATS(double, double) FLOATS(double2, double)

kernel void conversions(global half2 *h, global float *f, global double *d, global uchar4 *b, global long *l) {
  half2 x = h[ID];
  f[ID] = (float)x.y * (float)x.x + (float)b[ID].z + (float)l[ID];
  h[ID] = (half2)((half)d[ID], (half)b[ID].w + x.y);
  l[ID] = (long)d[ID] + (short)x.y;
}

kernel void memories(global int *g, local int *l, global ulong *wide, int n) {
  volatile int stack[40];
  for (int i = 0; i < n; i++) stack[i % 40] = g[i];
  l[ID] = stack[ID % 40] + stack[7];
  l[ID + 32] = __builtin_nontemporal_load(g + 1000);
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
  __builtin_amdgcn_s_barrier();
#if __OPENCL_C_VERSION__ >= 200
  int *either = n > 3 ? (int *)g : (int *)l;
#else
  global int *either = g;
#endif
  int old = __atomic_fetch_add(g + ID, l[ID ^ 1] + l[ID + 9], __ATOMIC_SEQ_CST);
  __atomic_fetch_max(l + 4, old, __ATOMIC_RELAXED);
  __atomic_fetch_or(wide + ID, (ulong)old, __ATOMIC_RELEASE);
  __atomic_compare_exchange_n(g, &old, either[ID], 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
  g[ID] = old + __builtin_amdgcn_s_getreg(0x1804) + __builtin_amdgcn_readfirstlane(old);
  __builtin_amdgcn_s_sleep(2);
}

kernel void lanes(global int *p, global float *f) {
  int x = p[ID];
  x += __builtin_amdgcn_ds_swizzle(x, 0x041F) + __builtin_amdgcn_ds_swizzle(x, 0x801B);
#if HAS(update_dpp)
  x += __builtin_amdgcn_update_dpp(0, x, 0x111, 0xF, 0xF, true);
  x |= __builtin_amdgcn_update_dpp(x, x, 0xB1, 0xA, 0x3, false);
  f[ID] += __builtin_amdgcn_update_dpp(0.0f, f[ID + 1], 0x141, 0xF, 0xF, true);
#endif
#if HAS(mov_dpp8)
  x += __builtin_amdgcn_mov_dpp8(x, 0x53977);
  x ^= __builtin_amdgcn_permlanex16(x, x, 0x76543210, 0xFEDCBA98, true, false);
#endif
#if HAS(udot4)
  x = __builtin_amdgcn_udot4(x, p[1], x, true);
#endif
  p[ID] = x;
}

kernel void matrices(global float16 *big, global float4 *c, global half16 *h, global int8 *bytes) {
#if HAS(mfma_f32_16x16x16f16)
  c[ID] = __builtin_amdgcn_mfma_f32_16x16x16f16(h[ID].s0123, h[ID].s4567, c[ID], 1, 1, 2);
  big[ID] = __builtin_amdgcn_mfma_f32_32x32x2f32(c[1].x, c[2].y, (float16)1.0f, 0, 0, 0);
#endif
#if defined(__gfx942__) || defined(__gfx950__)
  c[ID] = __builtin_amdgcn_smfmac_f32_16x16x32_f16(h[ID].s0123, h[ID].hi, c[ID], bytes[ID].x, 0, 1);
#endif
#if HAS(mfma_scale_f32_16x16x128_f8f6f4)
  c[ID] = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(bytes[ID], bytes[ID + 1], c[ID], 2, 4, 1, ID, 3, ID + 1);
#endif
#if HAS(wmma_f32_16x16x32_f16)
  big[ID].lo = __builtin_amdgcn_wmma_f32_16x16x32_f16(0, h[ID], 0, h[ID + 1], 0, big[ID].hi, 0, 1);
#elif HAS(wmma_f32_16x16x16_f16_w32_gfx12)
  big[ID].lo = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(h[ID].lo, h[ID].hi, big[ID].hi);
#elif HAS(wmma_f32_16x16x16_f16_w32)
  big[ID].lo = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(h[ID], h[ID + 1], big[ID].hi);
#endif
}
