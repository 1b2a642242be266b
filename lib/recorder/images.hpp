// The GPU code that the program has loaded. The driver cannot give it back, so it is taken as it is loaded.
#pragma once

#include <cuda.h>

#include <map>
#include <memory>
#include <optional>

#include "image/contents.hpp"
#include "support/input_file.hpp"

namespace cubin::recorder {

/// A cubin, a fatbin or PTX.
class LoadedImage {
 public:
  /// As cuModuleLoadData takes it. It is copied, unless it is a read-only part of the program.
  explicit LoadedImage(const void* start);
  explicit LoadedImage(const std::string& path);

  [[nodiscard]] ByteView bytes() const { return bytes_; }
  const std::string& digest();
  /// Those of the code that runs on a GPU of this architecture.
  const std::vector<image::Global>& variables(unsigned sm);

 private:
  Bytes copy_;
  ByteView bytes_;
  std::string digest_;
  std::map<unsigned, std::vector<image::Global>> variables_;
};

class Images {
 public:
  void add(CUmodule module, std::shared_ptr<LoadedImage> image) { modules_[module] = std::move(image); }
  void add(CUlibrary library, std::shared_ptr<LoadedImage> image) { libraries_[library] = std::move(image); }
  void remove(CUmodule module) { modules_.erase(module); }
  void remove(CUlibrary library) { libraries_.erase(library); }

  /// For when the driver may give their handles to other modules.
  void forget_modules_of_libraries() { libraries_by_module_.clear(); }

  /// Null if the loading of its code was not seen.
  std::shared_ptr<LoadedImage> find(CUkernel kernel);
  std::shared_ptr<LoadedImage> find(CUfunction function, const std::string& symbol);

 private:
  void note_module_of(CUkernel kernel, CUlibrary library);

  std::map<CUmodule, std::shared_ptr<LoadedImage>> modules_;
  std::map<CUlibrary, std::shared_ptr<LoadedImage>> libraries_;
  std::map<CUmodule, CUlibrary> libraries_by_module_;
};

}  // namespace cubin::recorder
