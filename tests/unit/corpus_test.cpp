#include <doctest/doctest.h>

#include <filesystem>

#include "fuzz/targets.hpp"

namespace cubin::fuzz {
namespace {

TEST_CASE("each input of the fuzzing corpus is accepted or refused, as its name says") {
  for (const Target& target : targets()) {
    for (const auto& entry : std::filesystem::directory_iterator("fuzz/corpus/" + std::string(target.name))) {
      const bool is_bad = entry.path().filename().string().starts_with("bad-");
      CHECK_MESSAGE(target.accepts(InputFile(entry.path()).bytes()) != is_bad, entry.path());
    }
  }
}

}  // namespace
}  // namespace cubin::fuzz
