#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cubin::toolchain {

/// Splits a command into words as a shell does, but expands nothing.
std::vector<std::string> split_command(std::string_view command);

/// Replaces each `@file` and `--options-file` with the words in that file, which is relative to `directory`.
std::vector<std::string> with_option_files(const std::vector<std::string>& words,
                                           const std::filesystem::path& directory);

}  // namespace cubin::toolchain
