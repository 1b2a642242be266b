#include "recorder/images.hpp"

#include <link.h>

#include "container/cubin_file.hpp"
#include "container/fatbin.hpp"
#include "image/image.hpp"
#include "record/store.hpp"
#include "recorder/driver.hpp"

namespace cubin::recorder {
namespace {

/// The driver's interface has no size, so the image's own headers give it.
ByteView image_at(const void* start) {
  struct FatbinWrapper {
    std::uint32_t magic;
    std::uint32_t version;
    const void* fatbin;
  };
  constexpr std::uint32_t kWrapperMagic = 0x466243b1;
  constexpr std::size_t kUnbounded = std::size_t{1} << 40;

  const ByteView bytes(static_cast<const std::uint8_t*>(start), kUnbounded);
  if (read_at<std::uint32_t>(bytes, 0, "a magic number") == kWrapperMagic)
    return image_at(read_at<FatbinWrapper>(bytes, 0, "a fatbin's wrapper").fatbin);
  if (container::is_fatbin(bytes)) return bytes.first(container::visit_fatbin(bytes, 0, [](const image::Image&) {}));
  if (container::is_cubin(bytes)) return container::cubin_at(bytes).stored;
  return as_bytes(static_cast<const char*>(start));
}

/// Whether the address is in a read-only segment of the program or of one of its libraries.
bool is_read_only(const void* address) {
  const auto has_it = [](dl_phdr_info* object, std::size_t /*size*/, void* wanted) {
    const auto segments = std::span(object->dlpi_phdr, object->dlpi_phnum);
    return static_cast<int>(std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
      return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 &&
             reinterpret_cast<std::uintptr_t>(wanted) - (object->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
    }));
  };
  return ::dl_iterate_phdr(has_it, const_cast<void*>(address)) != 0;
}

template <typename Key, typename Value>
Value value_or_null(const std::map<Key, Value>& map, const Key& key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : nullptr;
}

}  // namespace

LoadedImage::LoadedImage(const void* start) : bytes_(image_at(start)) {
  if (!is_read_only(bytes_.data())) bytes_ = copy_ = Bytes(bytes_.begin(), bytes_.end());
}

LoadedImage::LoadedImage(const std::string& path) {
  const InputFile file(path);
  bytes_ = copy_ = Bytes(file.bytes().begin(), file.bytes().end());
}

const std::string& LoadedImage::digest() {
  if (digest_.empty()) digest_ = record::digest_of(record::Chunks::of(bytes_));
  return digest_;
}

const std::vector<image::Global>& LoadedImage::variables(unsigned sm) {
  if (!variables_.contains(sm)) {
    const std::vector<image::Image> images = image::list_images(bytes_);
    const image::Image* const chosen = image::choose_image(images, {sm});
    variables_[sm] = chosen != nullptr ? image::read_contents(*chosen).globals : std::vector<image::Global>();
  }
  return variables_[sm];
}

std::shared_ptr<LoadedImage> Images::find(CUkernel kernel) {
  CUlibrary library = nullptr;
  if (driver().library_of_kernel(&library, kernel) != CUDA_SUCCESS) return nullptr;
  note_module_of(kernel, library);
  return value_or_null(libraries_, library);
}

// A library's function leads to a module that nobody loaded. Asking each library for its module would load them all, so
// only those that have a kernel of this name are asked.
std::shared_ptr<LoadedImage> Images::find(CUfunction function, const std::string& symbol) {
  CUmodule module = nullptr;
  if (driver().cuFuncGetModule(&module, function) != CUDA_SUCCESS) return nullptr;
  if (modules_.contains(module)) return modules_[module];
  for (const auto& [library, image] : libraries_) {
    if (libraries_by_module_.contains(module)) break;
    if (CUkernel kernel = nullptr; driver().cuLibraryGetKernel(&kernel, library, symbol.c_str()) == CUDA_SUCCESS)
      note_module_of(kernel, library);
  }
  return value_or_null(libraries_, value_or_null(libraries_by_module_, module));
}

void Images::note_module_of(CUkernel kernel, CUlibrary library) {
  CUfunction function = nullptr;
  CUmodule module = nullptr;
  if (driver().cuKernelGetFunction(&function, kernel) != CUDA_SUCCESS) return;
  if (driver().cuFuncGetModule(&module, function) != CUDA_SUCCESS) return;
  libraries_by_module_[module] = library;
  modules_.erase(module);  // It was of a context that has ended.
}

}  // namespace cubin::recorder
