#pragma once

#include "exit_code.hpp"
#include "image_filter.hpp"

namespace cubin::tool {

struct ExtractCommand {
  ImageFilter filter;
  std::string directory;
};

ExitCode execute(const ExtractCommand& command);

}  // namespace cubin::tool
