#include "commands.hpp"

#include <filesystem>

#include "spec/triton.hpp"
#include "support/error.hpp"
#include "support/output_file.hpp"

namespace cubin::tool {

ExitCode execute(const InitCommand& command) {
  namespace fs = std::filesystem;
  starter::Request request = command.request;
  if (!request.triton) request.triton = spec::triton_metadata_beside(request.module);
  check_outputs({command.output}, std::array{request.module, request.triton.value_or("")});
  OutputFile out(command.output);
  std::error_code missing;
  if (out.is_replacing() && fs::exists(command.output, missing) && !fs::is_empty(command.output, missing) &&
      !command.force) {
    refuse("{}: this file exists; --force replaces it", command.output);
  }
  request.directory = out.is_replacing() ? fs::absolute(command.output).parent_path() : fs::current_path();
  out.write(starter::starter_spec(request));
  out.commit();
  return ExitCode::success;
}

}  // namespace cubin::tool
