#include "device/selection.hpp"

#include <charconv>

#include "device/cuda/cuda_device.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::device {

Selection Selection::parse(std::string_view text) {
  const std::size_t colon = text.find(':');
  Selection selection{lowercase(text.substr(0, colon))};
  const bool is_gpu = selection.kind == "cuda" || selection.kind == "hip";
  bool is_valid = is_gpu || selection.kind == "auto" || selection.kind == "cpu";
  if (colon != std::string_view::npos) {
    const auto [end, error] = std::from_chars(text.data() + colon + 1, text.data() + text.size(), selection.ordinal);
    is_valid = is_gpu && error == std::errc() && end == text.data() + text.size() && selection.ordinal >= 0;
  }
  if (!is_valid) refuse("`{}` is not a device; write auto, cuda or cuda:N", text);
  return selection;
}

std::unique_ptr<Device> open_device(const Selection& selection) {
  if (selection.kind == "auto" || selection.kind == "cuda") return open_cuda_device(selection.ordinal);
  unsupported("this release has no {} device; it runs kernels on NVIDIA GPUs", selection.kind);
}

}  // namespace cubin::device
