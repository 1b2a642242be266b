// usage: triple_loop N
// The plain way to multiply two N x N matrices, which the CPU device is measured against.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 1;
  float* const a = malloc(3 * sizeof(float) * n * n);
  float* const b = a + n * n;
  float* const c = b + n * n;
  for (int at = 0; at < 2 * n * n; ++at) a[at] = (float)(at % 17) / 17;
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column < n; ++column) {
      float total = 0;
      for (int step = 0; step < n; ++step) total += a[row * n + step] * b[step * n + column];
      c[row * n + column] = total;
    }
  }
  printf("%g\n", c[n * n / 2]);
  free(a);
}
