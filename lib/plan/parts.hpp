// Chooses, from the images in a file, those that a device would run.
#pragma once

#include "image/contents.hpp"
#include "plan/plan.hpp"

namespace cubin::plan {

/// The device that cases are planned for.
struct Target {
  device::Properties device;
  bool needs_matching_image = true;  ///< Otherwise, an image for any architecture will do if none matches.
  bool checks_loading = false;       ///< No driver will see the code, so what a driver would refuse is sought here.
  bool is_family = false;            ///< Source is compiled for the architecture's `f` variant.
};

/// An image that is loaded as one unit. A host file has a part for each translation unit, each with its own variables.
struct Part {
  std::shared_ptr<const Code> code;
  std::optional<Code> ptx{};  ///< The PTX that came with `code`, from a compiler or in a fatbin.
  std::string obstacle{};     ///< Why the device cannot run it. Empty if it can.
  std::vector<image::Global> globals{};
  std::string excess{};  ///< Why its PTX would not compile: too much memory of some kind. Empty if it fits.

  /// That PTX, or else the one embedded in the cubin. It has the parameters' types.
  [[nodiscard]] std::optional<Code> find_ptx() const;

  /// By symbol or C++ name. Null if there is none.
  [[nodiscard]] const image::Global* find_variable(const std::string& wanted) const;
};

/// The one of a fatbin's images that the device would run, or null. A device that runs only PTX takes PTX for any
/// target, and refuses only the instructions that it lacks.
const image::Image* choose_for(const device::Properties& device, std::span<const image::Image> alternatives);

/// The message for when there is none.
std::string why_none_runs(std::span<const image::Image> images, const device::Properties& device);

/// Makes one part for each fatbin, from its best image, and one for each bare image. Parts that the device can run come
/// first.
std::vector<Part> choose_parts(const InputFile& file, std::span<const image::Image> images, const Target& target);

}  // namespace cubin::plan
