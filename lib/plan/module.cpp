#include "plan/module.hpp"

#include <utility>

#include "diagnostic/suggestion.hpp"
#include "image/ptx_contents.hpp"
#include "image/signature.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace cubin::plan {
namespace {

using image::Image;

/// A line for each kernel, up to a limit: a library has thousands.
std::string listing(std::span<const image::Kernel* const> kernels) {
  constexpr std::size_t kMaxListed = 20;
  const auto name_of = [](const image::Kernel* kernel) { return image::demangle(kernel->symbol).text(); };
  return "\n  " + joined_up_to(kMaxListed, kernels, "\n  ", name_of);
}

image::Kernel with_types(image::Kernel kernel, const std::optional<Code>& ptx) {
  if (ptx) {
    for (const image::Kernel& same : image::read_contents(ptx->image).kernels) {
      if (same.symbol == kernel.symbol) image::add_types_from(same, kernel);
    }
  }
  image::add_mangled_types(kernel);
  return kernel;
}

/// The limits for which ptxas, and so a GPU's driver, refuses a whole module. The CPU device runs neither.
std::string excess_of(const Image& image, const image::Contents& contents) {
  constexpr std::uint64_t kMaxConstantBytes = 64 << 10;
  constexpr std::uint64_t kMaxPortableSharedBytes = 48 << 10;
  constexpr std::uint64_t kMaxSpecificSharedBytes = 227 << 10;
  if (image.kind != image::Kind::ptx) return "";
  if (contents.constant_bytes > kMaxConstantBytes) {
    return formatted("it has {} bytes of constant memory, but a module may have {}", contents.constant_bytes,
                     kMaxConstantBytes);
  }
  const bool is_specific = image.architecture.suffix == image::Architecture::Suffix::specific;
  const std::uint64_t limit = std::min(device::architecture_properties(image.architecture).max_shared_bytes,
                                       is_specific ? kMaxSpecificSharedBytes : kMaxPortableSharedBytes);
  for (const image::Kernel& kernel : contents.kernels) {
    if (kernel.static_shared <= limit) continue;
    return formatted("{} has {} bytes of static shared memory, but code for {} may have {}",
                     image::demangle(kernel.symbol).name, kernel.static_shared, image.architecture.text(), limit);
  }
  return "";
}

}  // namespace

Module::Module(std::string name, std::vector<Part> parts, std::map<std::string, std::string> instantiations)
    : name_(std::move(name)), parts_(std::move(parts)), instantiations_(std::move(instantiations)) {
  std::vector<image::Contents> contents(parts_.size());
  parallel_for(parts_.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    contents[index] = image::read_contents(parts_[index].code->image);
  });
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    Part& part = parts_[index];
    part.excess = excess_of(part.code->image, contents[index]);
    part.globals = std::move(contents[index].globals);
    Code code = *part.code;
    const bool hides_variables =
        code.image.kind != image::Kind::cubin;  // PTX and AMD code may have unlisted variables.
    code.has_variables = hides_variables || !part.globals.empty();
    part.code = std::make_shared<const Code>(std::move(code));
    for (image::Kernel& kernel : contents[index].kernels) {
      std::vector<std::size_t>& holders = parts_by_kernel_[kernel.symbol];
      holders.push_back(index);
      if (holders.size() == 1) kernels_.push_back(std::move(kernel));
    }
  }
}

Module Module::from_images(const InputFile& file, const Target& target) {
  const std::vector<Image> images = image::list_images(file.bytes(), file.path());
  std::vector<Part> parts = choose_parts(file, images, target);
  if (parts.empty() || !parts.front().obstacle.empty()) unsupported("{}", why_none_runs(images, target.device));
  return {file.path(), std::move(parts)};
}

Module Module::from_compiled(const std::string& name, compiler::Output output, const Target& target,
                             bool is_relocatable) {
  const InputFile ptx_file(name, Bytes(output.ptx.begin(), output.ptx.end()));
  if (output.image().empty()) refuse("with these options, {} compiles to neither a cubin nor PTX", name);
  const InputFile file =
      output.cubin.empty() || target.device.runs_only_ptx ? ptx_file : InputFile(name, std::move(output.cubin));
  return in_context(name, [&] {
    std::vector<Image> images = image::list_images(file.bytes());
    images.front().may_be_linked = is_relocatable;
    if (target.needs_matching_image && choose_for(target.device, images) == nullptr) {
      unsupported("its options ask for {}, which does not run on {}", describe(images.front()),
                  target.device.architecture.text());
    }
    Part part{std::make_shared<const Code>(Code{file, images.front()})};
    if (images.front().kind == image::Kind::cubin) part.ptx = {ptx_file, image::list_images(ptx_file.bytes()).front()};
    Module module(name, {std::move(part)}, std::move(output.symbols));
    module.headers_ = std::move(output.included_files);
    return module;
  });
}

const FoundKernel& Module::find_kernel(const std::string& wanted) const {
  if (const auto known = found_.find(wanted); known != found_.end()) return known->second;
  const image::Kernel& kernel = only_match(wanted);
  const Part& part = parts_[parts_by_kernel_.at(kernel.symbol).front()];
  if (!part.obstacle.empty()) unsupported("{}: for `{}`, {}", name_, wanted, part.obstacle);
  if (!part.excess.empty()) refuse("{}: {}", name_, part.excess);
  FoundKernel found = in_context(name_, [&] {
    const std::optional<Code> ptx = part.find_ptx();
    return FoundKernel{with_types(kernel, ptx), &part, ambiguity_of(kernel),
                       image::find_synchronization(part.code->image, ptx ? &ptx->image : nullptr, kernel.symbol)};
  });
  return found_.emplace(wanted, std::move(found)).first->second;
}

const image::Kernel& Module::only_match(const std::string& wanted) const {
  const auto instantiation = instantiations_.find(template_name(wanted).value_or(""));
  const std::vector<const image::Kernel*> found =
      image::find_kernels(kernels_, instantiation != instantiations_.end() ? instantiation->second : wanted);
  if (found.size() == 1) return *found.front();

  if (found.size() > 1) {
    refuse("`{}` matches {} kernels of {}; write one of them in full, or with `*` for the parts that do not differ:{}",
           wanted, found.size(), name_, listing(found));
  }
  if (kernels_.empty()) {
    refuse("{0} has no kernel `{1}`, nor any other; a template needs its arguments, as in {1}<float>", name_, wanted);
  }
  if (const std::vector<const image::Kernel*> instances = image::find_instances(kernels_, wanted); !instances.empty()) {
    refuse("{} has no kernel `{}`.{} The template's instances are:{}", name_, wanted,
           image::names_a_number(wanted, *instances.front())
               ? " Built code has only the numbers of enumerators and constants, not their names."
               : "",
           listing(instances));
  }
  std::vector<std::string> names;
  names.reserve(kernels_.size());
  for (const image::Kernel& kernel : kernels_) names.push_back(image::demangle(kernel.symbol).name);
  const std::optional<std::string> closest = closest_name(wanted, names);
  refuse("{} has no kernel `{}`{} It has:{}", name_, wanted,
         closest ? formatted("; did you mean `{}`?", *closest) : ".", kernel_listing());
}

std::string Module::kernel_listing() const {
  std::vector<const image::Kernel*> all;
  all.reserve(kernels_.size());
  for (const image::Kernel& kernel : kernels_) all.push_back(&kernel);
  return listing(all);
}

/// Two static kernels, or two embedded versions of one, share a symbol. So do the copies of a template in each
/// translation unit that uses it, but those are the same kernel.
std::string Module::ambiguity_of(const image::Kernel& kernel) const {
  const std::vector<std::size_t>& holders = parts_by_kernel_.at(kernel.symbol);
  const Image& used = parts_[holders.front()].code->image;
  const auto others = std::count_if(holders.begin() + 1, holders.end(), [&](std::size_t index) {
    const Image& other = parts_[index].code->image;
    return other.kind == used.kind && other.architecture == used.architecture &&
           (other.section == image::kRelocatableSection) == (used.section == image::kRelocatableSection) &&
           as_text(other.stored) != as_text(used.stored);
  });
  const std::string name = image::demangle(kernel.symbol).name;
  if (others == 0 || name.ends_with('>')) return "";
  return formatted(
      "{} different images of {} have a kernel {}, and the first is used ({}); `cubin-tool extract` separates them",
      others + 1, name_, name, image::describe_with_place(used));
}

bool has_source_extension(std::string_view path) {
  constexpr std::array kExtensions{".cu", ".cuh", ".hip", ".h", ".hpp", ".inl", ".cpp", ".cc", ".cxx"};
  const std::string name = lowercase(path);
  return std::any_of(kExtensions.begin(), kExtensions.end(), [&](const char* end) { return name.ends_with(end); });
}

bool is_source(const InputFile& file) { return has_source_extension(file.path()) && !image::is_gpu_code(file.bytes()); }

std::optional<std::string> template_name(const std::string& kernel_name) {
  const image::Signature signature = image::parse_signature(image::as_declared(kernel_name));
  if (!signature.name.ends_with('>') || image::is_pattern(signature.name)) return std::nullopt;
  if (!signature.parameters || image::is_pattern(kernel_name)) return signature.name;
  return formatted("static_cast<void (*)({})>(&{})", joined(*signature.parameters, ", "), signature.name);
}

}  // namespace cubin::plan
