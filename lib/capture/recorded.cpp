#include "capture/recorded.hpp"

#include "container/cubin_file.hpp"
#include "container/fatbin.hpp"
#include "image/signature.hpp"
#include "support/error.hpp"

namespace cubin::capture {
namespace {

/// The digest of each variable's initial value, by its symbol.
std::map<std::string, std::string> initial_digests(const image::Image& image) {
  std::map<std::string, std::string> digests;
  if (image.kind != image::Kind::cubin) return digests;
  const Bytes bytes = image::unpack(image);
  const container::ElfFile cubin = container::open_cubin(bytes);
  for (const container::ElfSymbol& symbol : cubin.symbols(*cubin.find(".symtab"))) {
    if (ELF64_ST_TYPE(symbol.entry.st_info) != STT_OBJECT || symbol.section >= cubin.sections().size()) continue;
    const ByteView section = cubin.data_of(cubin.sections()[symbol.section]);
    if (section.empty()) {
      digests.emplace(symbol.name, record::kZeros);
    } else if (symbol.entry.st_value <= section.size()) {
      const ByteView rest = section.subspan(symbol.entry.st_value);
      digests.emplace(symbol.name,
                      digest_of(record::Chunks::of(rest.first(std::min(rest.size(), symbol.entry.st_size)))));
    }
  }
  return digests;
}

/// A name of the source's, which still fits when the kernel is changed or compiled from source.
std::string shortest_name(const plan::Module& module, const std::string& symbol) {
  constexpr std::size_t kMaxLength = 400;
  const image::Signature signature = image::demangle(symbol);
  // Demanglers differ in how they spell lambdas and addresses, so another build of the tool might not find those.
  if (image::as_declared(signature.text()).find_first_of("'&{") != std::string::npos) return symbol;
  for (const std::string& name : {image::as_declared(signature.name), image::as_declared(signature.text())}) {
    if (name.size() > kMaxLength) break;
    const std::vector<const image::Kernel*> found = image::find_kernels(module.kernels(), name);
    if (found.size() == 1 && found.front()->symbol == symbol) return name;
  }
  return symbol;
}

}  // namespace

RecordedModule::RecordedModule(const InputFile& file, unsigned sm)
    : file_(file),
      module_(
          plan::Module::from_images(file, {device::architecture_properties({sm}), /*needs_matching_image=*/false})) {}

std::string_view RecordedModule::extension() const {
  return container::is_fatbin(file_.bytes()) ? ".fatbin" : container::is_cubin(file_.bytes()) ? ".cubin" : ".ptx";
}

RecordedModule::Kernel RecordedModule::kernel(const std::string& symbol) {
  const plan::FoundKernel& found = module_.find_kernel(symbol);
  if (std::exchange(part_, found.part) == nullptr) initial_digests_ = initial_digests(part_->code->image);
  const image::TextureReads& reads = found.kernel.texture_reads;
  const bool has_ptx = part_->code->image.kind == image::Kind::ptx || part_->find_ptx();
  return {found.kernel, starter::guess_roles(found.kernel, {}, {}), shortest_name(module_, symbol),
          !has_ptx || reads.fetches_1d || reads.samples_1d || reads.has_others, !found.synchronization.lacks_atomics};
}

std::string RecordedModule::name_of_variable(const std::string& symbol) const {
  std::string name = image::as_declared(image::demangle(symbol).name);
  const image::Global* const found = part_->find_variable(name);
  return found != nullptr && found->symbol == symbol ? name : symbol;
}

bool RecordedModule::starts_with(const std::string& symbol, const std::string& digest) const {
  const auto found = initial_digests_.find(symbol);
  return found != initial_digests_.end() && found->second == digest;
}

Recorded::Recorded(record::Record record, record::Store store, RecordedModules& modules)
    : record(std::move(record)), store(std::move(store)) {
  for (std::size_t step = 0; step < this->record.steps.size(); ++step) {
    const auto* const launch = std::get_if<record::Launch>(&this->record.steps[step]);
    if (launch == nullptr) continue;
    if (!modules.contains(launch->image))
      modules.try_emplace(launch->image, InputFile(this->store.path_of(launch->image)), this->record.sm);
    RecordedModule& module = modules.at(launch->image);
    this->modules[launch->image] = &module;
    const std::vector<image::Parameter>& parameters =
        (kernels[step] = module.kernel(launch->symbol)).signature.parameters;
    if (!std::ranges::equal(launch->arguments, parameters, {}, &Bytes::size, &image::Parameter::size))
      refuse("its arguments do not fit the parameters of {}", launch->symbol);
  }
  for (const record::Region& region : this->record.regions) {
    if (region.kind == record::Region::Kind::variable && !this->modules.contains(region.image))
      refuse("the variable {} is in none of its modules", region.symbol);
  }
}

bool Recorded::may_have_locks() const {
  return std::ranges::any_of(kernels, [](const auto& entry) { return entry.second.may_wait_for_memory; });
}

}  // namespace cubin::capture
