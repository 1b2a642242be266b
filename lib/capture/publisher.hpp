#pragma once

#include "capture/verify.hpp"

namespace cubin::capture {

/// Puts a spec into the folder, after the files that it names, so that a spec which is there is whole. No spec is
/// replaced, since a person may have edited it. Returns its path.
///
/// One that is not replayable is named so that `run` passes over it in the folder.
std::string publish(const Verdict& verdict, const std::filesystem::path& directory);

/// "launch 3 of scale<float>", "launch 1 of the graph that starts with scale<float>"
std::string describe(const record::Record& record);

}  // namespace cubin::capture
