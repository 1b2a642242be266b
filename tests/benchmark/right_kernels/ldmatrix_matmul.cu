// c = a b', where a has 16 columns of halves, and b is 8 x 16. Each of a block's two warps takes 16 rows of a.
#include "ptx.cuh"

extern "C" __global__ void ldmatrix_matmul(const uint4* a, const unsigned* b, float2* c, int m) {
  __shared__ uint4 a_tile[32][2];
  const int lane = threadIdx.x % 32, top = threadIdx.x / 32 * 16;
  const int fetched = blockIdx.x * 32 + threadIdx.x % 32;
  a_tile[lane][threadIdx.x / 32] = fetched < m ? a[fetched * 2 + threadIdx.x / 32] : uint4{};
  __syncthreads();
  uint4 part;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(part.x), "=r"(part.y), "=r"(part.z), "=r"(part.w)
               : "r"(shared_address(&a_tile[top + lane % 16][lane / 16]))
               : "memory");
  const unsigned* pairs = b + lane / 4 * 8 + lane % 4;
  float2 upper{}, lower{};
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+f"(upper.x), "+f"(upper.y), "+f"(lower.x), "+f"(lower.y)
               : "r"(part.x), "r"(part.y), "r"(part.z), "r"(part.w), "r"(pairs[0]), "r"(pairs[4]));
  const int row = blockIdx.x * 32 + top + lane / 4;
  if (row < m) c[row * 4 + lane % 4] = upper;
  if (row + 8 < m) c[(row + 8) * 4 + lane % 4] = lower;
}
