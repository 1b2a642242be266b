// Causal attention with an online softmax: no row of scores is ever stored. A warp takes one query of one head, and
// each lane one of its 32 features.
__global__ void flash_attention(const float* q, const float* k, const float* v, float* out, int length, float scale) {
  const int head = blockIdx.y * length * 32 + threadIdx.x;
  const int query = blockIdx.x;
  const float feature = q[head + query * 32] * scale;
  float peak = -INFINITY, total = 0, weighted = 0;
  for (int key = 0; key <= query; ++key) {
    float score = feature * k[head + key * 32];
    for (int distance = 16; distance > 0; distance /= 2) score += __shfl_xor_sync(~0U, score, distance);
    const float new_peak = fmaxf(peak, score);
    const float shrink = expf(peak - new_peak), weight = expf(score - new_peak);
    total = total * shrink + weight;
    weighted = weighted * shrink + weight * v[head + key * 32];
    peak = new_peak;
  }
  out[head + query * 32] = weighted / total;
}
