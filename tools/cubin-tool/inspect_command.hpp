#pragma once

#include "exit_code.hpp"
#include "image_filter.hpp"

namespace cubin::tool {

struct InspectCommand {
  ImageFilter filter;
  bool json = false;
  bool images_only = false;
};

ExitCode execute(const InspectCommand& command);

}  // namespace cubin::tool
