extern "C" __global__ void add_one(const float* in, float* out, long long count) {
  const long long at = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  if (at < count) out[at] = in[at] + 1.0f;
}
