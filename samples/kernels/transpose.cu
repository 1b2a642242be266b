// Transposes through a shared tile, so that both the reads and the writes are coalesced.
template <typename T, int Tile>
__global__ void transpose(const T* in, T* out, int rows, int columns) {
  __shared__ T tile[Tile][Tile + 1];  // The padding keeps a column's elements in different banks.
  const int top = blockIdx.y * Tile, left = blockIdx.x * Tile;
  const int x = threadIdx.x, y = threadIdx.y;
  if (top + y < rows && left + x < columns) tile[y][x] = in[(top + y) * columns + left + x];
  __syncthreads();
  if (left + y < columns && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
}
