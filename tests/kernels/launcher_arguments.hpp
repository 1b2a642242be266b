// Shared by launcher.cu and its tests.
#pragma once

struct alignas(32) Mixed {
  char letter;
  double number;
  const void* pointer;
};

struct Echo {
  struct Complex {
    double real, imaginary;
  };

  bool flag;
  long long i8, i16, i32, i64;
  unsigned long long u8, u16, u32, u64;
  float f16, bf16, f32;
  double f64;
  Complex c64, c128;
  Mixed mixed;
};
