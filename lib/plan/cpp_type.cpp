#include "plan/cpp_type.hpp"

#include "support/format.hpp"
#include "support/text.hpp"

namespace cubin::plan {

CppType parse_cpp_type(std::string_view type) {
  CppType cpp_type{"", static_cast<int>(std::count(type.begin(), type.end(), '*'))};
  std::vector<std::string> words;
  for (std::string& word : split(type.substr(0, type.find('*')), ' ')) {
    cpp_type.is_const |= word == "const";
    if (!word.empty() && word != "const" && word != "volatile" && word != "__grid_constant__")
      words.push_back(std::move(word));
  }
  cpp_type.base = joined(words, " ");
  return cpp_type;
}

}  // namespace cubin::plan
