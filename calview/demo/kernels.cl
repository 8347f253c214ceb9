// The source of demo:hsa. scripts/make_demos.py compiles it.

static unsigned global_id(void) {
  return __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
}

__kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void saxpy(__global float *y, __global const float *x, float a, unsigned count) {
  unsigned i = global_id();
  if (i < count) y[i] += a * x[i];
}

// Each work-group adds up its 256 numbers in LDS, then adds 42 to the sum.
__kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void block_sum(__global int *sums, __global const int *numbers) {
  __local int tile[256];
  unsigned lane = __builtin_amdgcn_workitem_id_x();
  tile[lane] = numbers[global_id()];
#pragma nounroll
  for (unsigned stride = 128; stride > 0; stride /= 2) {
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
    __builtin_amdgcn_s_barrier();
    if (lane < stride) tile[lane] += tile[lane + stride];
  }
  if (lane == 0) sums[__builtin_amdgcn_workgroup_id_x()] = tile[0] + 42;
}
