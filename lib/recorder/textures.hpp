// The program's texture objects. A handle is a small integer, so any argument that equals one is taken for it.
#pragma once

#include "recorder/snapshot.hpp"

namespace cubin::recorder {

class Textures {
 public:
  void add(CUtexObject handle, const CUDA_RESOURCE_DESC& resource, const CUDA_TEXTURE_DESC& sampler);
  void remove(CUtexObject handle) { objects_.erase(handle); }

  // An object may outlive its array or its context, and the driver does not survive a question about those.
  void remove_those_of(CUarray array);  ///< Null stands for every array.
  void clear() { objects_.clear(); }

  /// Those among the work's arguments that a spec can describe. Their texels go into the store.
  std::vector<record::Texture> save(const Work& work, const record::Store& store, CUstream stream,
                                    Snapshot& snapshot) const;

 private:
  std::map<CUtexObject, std::pair<CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC>> objects_;
};

}  // namespace cubin::recorder
