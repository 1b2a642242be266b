// A record, with what its images tell of its kernels and variables.
#pragma once

#include <map>

#include "plan/module.hpp"
#include "record/record.hpp"
#include "record/store.hpp"
#include "starter/roles.hpp"

namespace cubin::capture {

class RecordedModule {
 public:
  RecordedModule(const InputFile& file, unsigned sm);

  struct Kernel {
    image::Kernel signature;
    std::vector<starter::Role> roles;
    std::string name;  ///< The shortest that a spec can use.
    bool may_read_textures = true;
    bool may_wait_for_memory = true;  ///< As a kernel with locks does.
  };

  [[nodiscard]] const std::string& path() const { return file_.path(); }
  [[nodiscard]] std::string_view extension() const;

  Kernel kernel(const std::string& symbol);
  [[nodiscard]] std::string name_of_variable(const std::string& symbol) const;

  /// Whether the variable is known to hold these contents when the module is loaded.
  [[nodiscard]] bool starts_with(const std::string& symbol, const std::string& digest) const;

 private:
  InputFile file_;
  plan::Module module_;
  const plan::Part* part_ = nullptr;  // The one that has the kernels.
  std::map<std::string, std::string> initial_digests_;
};

/// By digest. Many launches may share a large module.
using RecordedModules = std::map<std::string, RecordedModule>;

struct Recorded {
  Recorded(record::Record record, record::Store store, RecordedModules& modules);

  /// Whether a kernel may wait for a buffer to hold some value.
  [[nodiscard]] bool may_have_locks() const;

  record::Record record;
  record::Store store;
  std::map<std::string, const RecordedModule*> modules;   ///< By digest.
  std::map<std::size_t, RecordedModule::Kernel> kernels;  ///< By step.
};

}  // namespace cubin::capture
