// For the screenshot of the code screen: each wave multiplies one tile of 16 by 16 on the matrix cores.
#define LANE __builtin_amdgcn_workitem_id_x()

kernel void tile(global float4 *out, global const float *a, global const float *b, int depth) {
  float4 sum = 0;
  do {
    float x = a[LANE], y = b[LANE];
    sum = __builtin_amdgcn_mfma_f32_16x16x4f32(x, y, sum, 0, 0, 0);
    a += 64, b += 64;
  } while (--depth);
  out[LANE] = sum;
}
