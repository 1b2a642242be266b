// Each kernel should compute out = in + 1 in one block, and has the bug that its name says.
#include <cassert>

#define KERNEL(name) extern "C" __global__ void name(float* in, float* out, int count)
#define AT ((int)threadIdx.x)

KERNEL(wrong_tail) {
  if (AT < count) out[AT] = in[AT] + (AT < count - 3 ? 1 : 2);
}
KERNEL(skips_last) {
  if (AT < count - 1) out[AT] = in[AT] + 1;
}
KERNEL(writes_past_end) {
  if (AT <= count) out[AT] = in[min(AT, count - 1)] + 1;
}
KERNEL(writes_before_start) {
  if (AT < count) out[AT] = in[AT] + 1;
  if (AT == 0) out[-1] = 0;
}
KERNEL(reads_past_end) {
  if (AT < count) {
    (void)*(volatile float*)&in[AT + 1];
    out[AT] = in[AT] + 1;
  }
}
KERNEL(clears_input) {
  if (AT < count) {
    out[AT] = in[AT] + 1;
    in[AT] = 0;
  }
}
KERNEL(one_nan) {
  if (AT < count) out[AT] = AT == 7 ? sqrtf(-1.0f - count) : in[AT] + 1;
}
KERNEL(wild_pointer) { *(float*)(16ull * count) = 1; }
KERNEL(asserts) { assert(count < 0); }

// Spins for 20 seconds.
KERNEL(hangs) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < 20000000000ull);
}

KERNEL(lacks_barrier) {
  __shared__ float staged[128];
  if (AT < count) staged[count - 1 - AT] = in[count - 1 - AT];
  if (AT < count) out[AT] = staged[AT] + 1;
}

// Should copy; moves one element too many, from the guard of one buffer into that of the other.
KERNEL(copies_past_end) {
  if (AT <= count) out[AT] = in[AT];
}
