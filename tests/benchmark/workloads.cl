// The first seven kernels of workloads.cu in OpenCL C, line for line where the language allows.

kernel void axpy(global const float* x, global float* y) {
  const int i = get_global_id(0);
  y[i] += 2 * x[i];
}

// OpenCL has no atomic addition of floats.
void add_atomically(volatile global float* total, float value) {
  for (int seen = as_int(*total), expected = ~seen; seen != expected;) {
    expected = seen;
    seen = atomic_cmpxchg((volatile global int*)total, expected, as_int(as_float(expected) + value));
  }
}

kernel void block_sum(global const float* x, global float* total) {
  local float sums[256];
  const int item = get_local_id(0);
  sums[item] = x[get_global_id(0)];
  for (int step = 128; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < step) sums[item] += sums[item + step];
  }
  if (item == 0) add_atomically(total, sums[0]);
}

kernel void tiled_matmul(global const float* a, global const float* b, global float* c, int n) {
  local float a_tile[16][16];
  local float b_tile[16][16];
  const int x = get_local_id(0);
  const int y = get_local_id(1);
  const int row = get_global_id(1);
  const int column = get_global_id(0);
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

// OpenCL has no tensor cores. As with wmma, 32 work-items share a 16 x 16 tile, and each holds 8 of its sums.
kernel void wmma_matmul(global const half* a, global const half* b, global float* c, int n) {
  local float a_tile[16][16];
  local float b_tile[16][16];
  const int row = get_local_id(0) / 2;
  const int side = get_local_id(0) % 2;
  const int top = get_group_id(1) * 16;
  const int left = get_group_id(0) * 16;
  float8 sums = 0;
  for (int start = 0; start < n; start += 16) {
    vstore8(vload_half8(side, a + (top + row) * n + start), side, a_tile[row]);
    vstore8(vload_half8(side, b + (start + row) * n + left), side, b_tile[row]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k) sums += a_tile[row][k] * vload8(side, b_tile[k]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  vstore8(sums, side, c + (top + row) * n + left);
}

kernel void attention(global const float* q, global const float* k, global const float* v, global float* out, int n) {
  const int query = get_global_id(0);
  float sums[32] = {0};
  float highest = -INFINITY;
  float total = 0;
  for (int key = 0; key < n; ++key) {
    float score = 0;
    for (int d = 0; d < 32; ++d) score += q[query * 32 + d] * k[key * 32 + d];
    const float fade = native_exp(highest - fmax(highest, score));
    highest = fmax(highest, score);
    const float weight = native_exp(score - highest);
    total = total * fade + weight;
    for (int d = 0; d < 32; ++d) sums[d] = sums[d] * fade + weight * v[key * 32 + d];
  }
  for (int d = 0; d < 32; ++d) out[query * 32 + d] = sums[d] / total;
}

kernel void mandelbrot(global int* counts, int n) {
  const int i = get_global_id(0);
  const float real = 3.0f * (i % n) / n - 2;
  const float imaginary = 3.0f * (i / n) / n - 1.5f;
  int count = 0;
  for (float x = 0, y = 0; count < 256 && x * x + y * y < 4; ++count) {
    const float next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  counts[i] = count;
}

kernel void sort_rows(global const int* x, global int* y, int length) {
  const int first = get_global_id(0) * length;
  int row[32];
  for (int next = 0; next < length; ++next) {
    int place = next;
    for (; place > 0 && row[place - 1] > x[first + next]; --place) row[place] = row[place - 1];
    row[place] = x[first + next];
  }
  for (int place = 0; place < length; ++place) y[first + place] = row[place];
}
