#include "plan/parts.hpp"

#include <utility>

#include "image/ptx_contents.hpp"
#include "image/signature.hpp"
#include "image/source_lines.hpp"

namespace cubin::plan {
namespace {

using image::Image;

const Image* first_of_kind(std::span<const Image> images, image::Kind kind) {
  const auto found =
      std::find_if(images.begin(), images.end(), [kind](const Image& image) { return image.kind == kind; });
  return found != images.end() ? &*found : nullptr;
}

bool is_for_later(const Image& image, const device::Properties& device) {
  return device.runs_only_ptx && !image.architecture.ptx_runs_on(device.architecture.sm);
}

/// PTX for a later target is the last resort. The earliest and plainest has the fewest instructions that may be
/// lacking.
bool suits_better(const Image& a, const Image& b, const device::Properties& device) {
  if (is_for_later(a, device) != is_for_later(b, device)) return is_for_later(b, device);
  if (!is_for_later(a, device)) return is_preferred(a, b);
  return std::pair(a.architecture.suffix, a.architecture.sm) < std::pair(b.architecture.suffix, b.architecture.sm);
}

std::optional<Code> ptx_in(const InputFile& file, const Image& cubin, bool is_to_run = false) {
  Bytes text = image::ptx_inside(cubin);
  if (text.empty()) return std::nullopt;
  if (is_to_run) {
    const std::string located = image::with_source_lines(as_text(text), cubin);
    text.assign(located.begin(), located.end());
  }
  const InputFile ptx(file.path(), std::move(text));
  Code code{ptx, image::ptx_at(ptx.bytes())};
  code.image.may_be_linked = true;
  return code;
}

/// The best PTX embedded in one of the cubins, for a device that runs only PTX.
std::optional<Code> choose_ptx_inside(const InputFile& file, std::span<const Image> alternatives,
                                      const device::Properties& device) {
  std::optional<Code> best;
  for (const Image& cubin : alternatives) {
    std::optional<Code> ptx = ptx_in(file, cubin, /*is_to_run=*/true);
    if (ptx && (!best || suits_better(ptx->image, best->image, device))) best = std::move(ptx);
  }
  return best;
}

}  // namespace

std::optional<Code> Part::find_ptx() const { return ptx ? ptx : ptx_in(code->file, code->image); }

const image::Global* Part::find_variable(const std::string& wanted) const {
  const auto found = std::find_if(globals.begin(), globals.end(), [&](const image::Global& global) {
    const std::string name = image::demangle(global.symbol).name;
    return global.symbol == wanted || name == wanted || image::as_declared(name) == wanted;
  });
  return found != globals.end() ? &*found : nullptr;
}

const Image* choose_for(const device::Properties& device, std::span<const Image> alternatives) {
  if (!device.runs_only_ptx) return image::choose_image(alternatives, device.architecture);
  const Image* best = nullptr;
  for (const Image& image : alternatives) {
    if (image.kind == image::Kind::ptx && (best == nullptr || suits_better(image, *best, device))) best = &image;
  }
  return best;
}

std::string why_none_runs(std::span<const Image> images, const device::Properties& device) {
  if (device.runs_only_ptx) {
    return formatted(
        "{0} runs PTX, but the module has only {2}; give it the source, or add -gencode "
        "arch=compute_{1},code=compute_{1} to a fatbin, or -lineinfo to a cubin",
        device.name, device.architecture.sm, image::describe_all(images));
  }
  return formatted("no image runs on {0}: it has {1}; build it with {2}={0}", device.architecture.text(),
                   image::describe_all(images), device.architecture.is_amd() ? "--offload-arch" : "-arch");
}

std::vector<Part> choose_parts(const InputFile& file, std::span<const Image> images, const Target& target) {
  std::vector<Part> matching;
  std::vector<Part> others;
  while (!images.empty()) {
    const auto end = std::find_if(images.begin(), images.end(), [&](const Image& image) {
      return image.container.data() != images.front().container.data();
    });
    const std::span<const Image> alternatives(images.begin(), end);
    images = images.subspan(alternatives.size());

    const Image* const ptx = first_of_kind(alternatives, image::Kind::ptx);
    const Image* const match = choose_for(target.device, alternatives);
    if (target.device.runs_only_ptx && (match == nullptr || is_for_later(*match, target.device))) {
      std::optional<Code> inside = choose_ptx_inside(file, alternatives, target.device);
      if (inside && (match == nullptr || suits_better(inside->image, *match, target.device))) {
        inside->image.member = alternatives.front().member;
        inside->image.section = alternatives.front().section;
        inside->image.owner = alternatives.front().owner;
        matching.push_back({std::make_shared<const Code>(std::move(*inside))});
        continue;
      }
    }
    const Image* chosen = match != nullptr ? match : first_of_kind(alternatives, image::Kind::cubin);
    if (match == nullptr && ptx != nullptr) chosen = ptx;
    if (chosen == nullptr) chosen = first_of_kind(alternatives, image::Kind::amdgpu);
    if (chosen == nullptr) continue;

    Code code{file, *chosen};
    code.image.may_be_linked = chosen->section == image::kRelocatableSection;
    Part part{std::make_shared<const Code>(std::move(code))};
    if (ptx != nullptr && chosen->kind == image::Kind::cubin) part.ptx = {file, *ptx};
    if (match == nullptr && target.needs_matching_image) part.obstacle = why_none_runs(alternatives, target.device);
    (match != nullptr ? matching : others).push_back(std::move(part));
  }
  std::stable_sort(matching.begin(), matching.end(), [&](const Part& a, const Part& b) {
    const auto is_linked = [](const Part& part) { return part.code->image.section != image::kRelocatableSection; };
    return is_linked(a) != is_linked(b) ? is_linked(a) : suits_better(a.code->image, b.code->image, target.device);
  });
  matching.insert(matching.end(), others.begin(), others.end());
  return matching;
}

}  // namespace cubin::plan
