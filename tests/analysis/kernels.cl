// Kernels with every shape of control flow that the analyses must follow.
#define ID __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

constant float weights[8] = {0.5f, 1.5f, 2.5f, 3.5f, 4.5f, 5.5f, 6.5f, 7.5f};
global int total = 1;

static inline float damped(float x, float by) {
    return x * by + 0.25f;
}

static __attribute__((noinline)) float cubed(float x, global float *scale) {
    return x > 0 ? x * x * x * *scale : -x;
}

__attribute__((noinline)) int collatz(int n) {
    int steps = 0;
    for (; n > 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
    return steps;
}

kernel void nested(global float *out, global const int *counts, int rounds, float bias) {
    float sum = bias;
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < counts[ID + round]; i++) {
            if (counts[i] & 1) sum = damped(sum, out[i]);
            else out[i + 64] = sum - weights[i & 7];
        }
    }
    out[ID] = sum;
}

kernel void arms(global float *out, global const float *in, int n) {
    float x = in[ID], y;
    if (ID < n) {
        if (x > 1) { y = in[ID + 7] * x; out[3 * ID] = y; }
        else { y = in[ID + 900] - in[2 * ID]; out[5 * ID] = x; }
        while (y < 100) { y = y * y + in[(int)y]; if (y == 17) break; }
        out[ID] = x + y;
    }
}

kernel void calls(global float *out, global int *steps) {
    float kept = out[ID + 1];
    out[ID] = cubed(out[ID], out) + kept + weights[ID & 7];
    steps[ID] = collatz(steps[ID]) + total;
}

kernel void reduce(global float *out, global const float *in, int n) {
    local float partial[256];
    partial[ID] = ID < n ? in[ID + 256 * GROUP] : 0;
    for (int width = 128; width; width /= 2) {
        __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
        __builtin_amdgcn_s_barrier();
        if (ID < width) partial[ID] += partial[ID + width];
    }
    if (!ID) out[GROUP] = partial[0];
}

kernel void indexed(global float16 *out, int which, global const int *lanes) {
    float16 row = out[ID];
    row[which & 15] = row[lanes[ID] & 15] + 1;
    out[ID] = row;
}

kernel void chosen(global int *out, global const int *in, int mode) {
    int x = in[ID];
    switch (x & 7) {
        case 0: x = in[x] * mode; break;
        case 1: out[x] = mode;
        case 4: x += __atomic_fetch_add(out, x, __ATOMIC_RELAXED); break;
        default: for (int i = 0; i < mode; i++) x ^= in[i + x];
    }
    out[ID] = x + __builtin_amdgcn_readfirstlane(x);
}

kernel void narrow(global half2 *out, global const half *in, global double *wide, global const uchar4 *bytes) {
    half2 pair = (half2)(in[ID], in[2 * ID + 5]);
    out[ID] = pair * pair + out[ID + 1];
    wide[ID] = wide[ID] / wide[ID + 1] + bytes[ID].y;
    if (wide[2] > 0) wide[ID + 64] = __builtin_amdgcn_rcpf(bytes[ID].z) * 3;
}

#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
kernel void matrix(global float4 *out, global const float *a, global const float *b, int depth) {
    float4 sum = 0;
    for (int k = 0; k < depth; k++) sum = __builtin_amdgcn_mfma_f32_16x16x4f32(a[64 * k + ID], b[64 * k + ID], sum, 0, 0, 0);
    out[ID] = sum * 2;
}
#endif
