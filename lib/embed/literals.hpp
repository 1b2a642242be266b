// Bytes as C source.
#pragma once

#include "support/output_file.hpp"

namespace cubin::embed {

/// Writes lines of adjacent string literals, each after a line break. Compilers read these many times faster than a
/// list of numbers, and in far less memory.
void write_string_literals(const InputFile& file, OutputFile& out);

/// Writes the file and then `trailer` as little-endian numbers of 1, 2, 4 or 8 bytes, in bin2c's layout. Each line
/// starts with a line break, and the last number is padded with zeros.
void write_numbers(const InputFile& file, ByteView trailer, unsigned number_size, OutputFile& out);

}  // namespace cubin::embed
