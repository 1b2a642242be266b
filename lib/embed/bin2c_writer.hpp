#pragma once

#include "support/output_file.hpp"

namespace cubin::embed {

/// The options of the CUDA Toolkit's bin2c.
struct Bin2cFormat {
  std::string name = "imageBytes";
  unsigned element_size = 1;
  bool is_const = false;
  bool is_static = false;
  bool has_length = false;
  bool uses_stdint = false;
  bool uses_nvint = false;
  Bytes padding{};
  std::string section{};  ///< Written verbatim, so it includes its quotes.
  std::uint64_t alignment = 1;
};

/// Writes what bin2c would, byte for byte. Only an alignment differs: bin2c's needs a header that is not shipped.
void write_bin2c(const InputFile& file, const Bin2cFormat& format, OutputFile& out);

}  // namespace cubin::embed
