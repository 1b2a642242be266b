#include "starter/starter_spec.hpp"

#include "image/signature.hpp"
#include "plan/module_cache.hpp"
#include "plan/triton_launch.hpp"
#include "spec/write_spec.hpp"
#include "starter/roles.hpp"
#include "support/text.hpp"

namespace cubin::starter {
namespace {

namespace fs = std::filesystem;
using Kind = Role::Kind;
using spec::escape_variables;

/// Everything that is known or guessed about the kernel.
struct KernelInfo {
  image::Kernel kernel;
  std::string name;  ///< The shortest name that identifies it in its module.
  std::optional<spec::TritonLaunch> triton;
  std::vector<Role> roles;
  bool uses_dynamic_shared = false;
  std::vector<std::string> constants{};
};

std::string shortest_name(const plan::Module& module, const std::string& symbol,
                          const std::optional<std::string>& given) {
  if (given && plan::template_name(*given)) return *given;  // The template is instantiated from this text.
  const image::Signature signature = image::demangle(symbol);
  for (const std::string& name : {signature.name, signature.text()}) {
    const std::vector<const image::Kernel*> found = image::find_kernels(module.kernels(), name);
    if (found.size() == 1 && found.front()->symbol == symbol) return name;
  }
  return symbol;
}

/// `ops::scale<float>` is declared as `scale`.
std::string declared_name(const std::string& symbol) {
  std::string name = image::demangle(symbol).name;
  name = name.substr(0, name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

/// From the source file, or else the first of its headers that declares the kernel.
std::vector<DeclaredParameter> declared_parameters(const image::Kernel& kernel, const std::string& path,
                                                   const plan::Module& module) {
  if (!plan::is_source(InputFile(path))) return {};
  std::vector<std::string> files = module.headers();
  files.insert(files.begin(), path);
  const std::string name = declared_name(kernel.symbol);
  for (const std::string& file : files) {
    auto parameters = parameters_in_source(InputFile(file).text(), name, kernel.parameters.size());
    if (!parameters.empty()) return parameters;
  }
  return {};
}

std::map<std::string, std::string> defines_of(const Request& request) {
  std::map<std::string, std::string> defines;
  for (const std::string& definition : request.definitions) {
    const std::size_t equals = definition.find('=');
    defines[definition.substr(0, equals)] = equals == std::string::npos ? "1" : definition.substr(equals + 1);
  }
  return defines;
}

KernelInfo analyse_kernel(const Request& request) {
  if (spec::is_triton_source(request.module))
    refuse(
        "{}: Triton source does not tell the types of its parameters; copy a spec from the manual's triton.md, or "
        "let `cubin-tool capture` write one",
        request.module);
  const Location where = Location::whole("init");
  spec::Spec spec;
  spec.module = {.where = where, .path = spec::Text{escape_variables(request.module), where}};
  if (request.triton) spec.module->triton = {escape_variables(*request.triton), where};
  if (request.compiler) spec.module->compiler = {*request.compiler, where};
  if (request.database) spec.module->database = {escape_variables(*request.database), where};
  for (const auto& [name, value] : defines_of(request)) spec.module->defines[name] = {escape_variables(value), where};
  for (const std::string& directory : request.include_directories)
    spec.module->include.push_back({escape_variables(directory), where});
  if (request.kernel) spec.launches.emplace_back().kernel = {*request.kernel, where};
  const spec::Case only_case;
  const plan::Target target{
      request.architecture ? device::architecture_properties(image::parse_architecture("--arch", *request.architecture))
                           : device::reference_properties(),
      /*needs_matching_image=*/false};
  plan::Scope scope(spec, only_case, target.device);
  const auto module = plan::ModuleCache().load(*spec.module, {spec, only_case}, scope, target);

  const std::vector<image::Kernel>& kernels = module->kernels();
  if (!request.kernel && kernels.empty())
    refuse("{} has no kernel; name a template in full, as in --kernel 'scale<float>'", request.module);
  if (!request.kernel && kernels.size() > 1) {
    refuse("{} has {} kernels; choose one with --kernel:{}", request.module, kernels.size(), module->kernel_listing());
  }
  const plan::FoundKernel& found = module->find_kernel(request.kernel ? *request.kernel : kernels.front().symbol);
  KernelInfo info{found.kernel,
                  shortest_name(*module, found.kernel.symbol, request.kernel),
                  plan::triton_launch_for(*spec.module, found.kernel, scope),
                  {}};
  if (info.triton) info.kernel = plan::without_hidden_parameters(info.kernel, *info.triton);

  const plan::Code typed = found.part->find_ptx().value_or(*found.part->code);
  const Bytes ptx = typed.image.kind == image::Kind::ptx ? image::unpack(typed.image) : Bytes();
  const PtxUsage usage = ptx.empty() ? PtxUsage() : usage_in_ptx(as_text(ptx), found.kernel.symbol);
  info.roles = guess_roles(info.kernel, declared_parameters(info.kernel, request.module, *module), usage.addresses);
  info.uses_dynamic_shared = usage.uses_dynamic_shared;
  for (const std::string& symbol : usage.constants) info.constants.push_back(image::demangle(symbol).name);
  return info;
}

/// The value of the spec's `module` key: a path alone if that is enough, or else an object.
JsonText module_json(const Request& request, const std::optional<spec::TritonLaunch>& triton) {
  const auto relative = [&](const std::string& path) {
    if (to_json(path).text.find("\ufffd") != std::string::npos)
      refuse("{}: a spec cannot name a path that is not UTF-8", path);
    const fs::path absolute = fs::weakly_canonical(fs::absolute(path).parent_path()) / fs::path(path).filename();
    return escape_variables(
        absolute.lexically_proximate(fs::weakly_canonical(fs::absolute(request.directory))).string());
  };
  JsonObject defines;
  for (const auto& [name, value] : defines_of(request)) defines.add(name, escape_variables(value));
  JsonObject json;
  const std::string path_alone = json.add("path", relative(request.module)).text();
  if (triton) json.add("triton", relative(triton->path));
  if (request.compiler) json.add("compiler", escape_variables(*request.compiler));
  if (request.database) json.add("database", relative(*request.database));
  if (!request.definitions.empty()) json.add("defines", defines);
  if (!request.include_directories.empty()) json.add("include", json_list(request.include_directories, relative));
  return json.text() == path_alone ? to_json(relative(request.module)) : to_json(json);
}

class SpecBuilder {
 public:
  explicit SpecBuilder(KernelInfo info) : info_(std::move(info)) {
    Role* const count = find_count(info_.roles);
    const auto is_taken = [this](const Role& role) { return role.name == count_; };
    if (count != nullptr && !count->name.starts_with("value")) {
      count_ = count->name;
    } else {
      while (std::any_of(info_.roles.begin(), info_.roles.end(), is_taken))
        count_ = count_ == "n" ? "elements" : count_ + '_';
      if (count != nullptr) count->name = count_;
    }
    variables_.add(count_, 1024);
    for (const Role& role : info_.roles) arguments_.push_back(argument_for(role));
  }

  [[nodiscard]] std::string text(const Request& request) const {
    JsonObject json;
    json.add("description", escape_variables(description())).add("module", module_json(request, info_.triton));
    json.add("vars", variables_).add("buffers", buffers_);
    return spec::write_spec(json.add("launches", json_list(std::array{launch().add("args", json_list(arguments_))})));
  }

 private:
  /// Also adds the variable or the buffer that the argument names.
  JsonText argument_for(const Role& role) {
    const auto keyed = [](std::string_view key, const auto& value) { return to_json(JsonObject().add(key, value)); };
    const std::string_view type = name_of(role.type);
    if (role.kind == Kind::opaque) return keyed("bytes", std::string(2 * role.size, '0'));
    if (role.kind == Kind::value) {
      if (role.type.is_complex) return keyed(type, json_list(std::array{1, 0}));
      if (role.width > 1) return keyed(type, json_list(std::vector(role.width, 1)));
      if (role.name != count_) variables_.add(role.name, role.may_be_size() ? 32 : 1);
      return keyed(type, role.name);
    }
    buffers_.add(role.name, buffer_for(role));
    JsonObject view;
    view.add("buffer", role.name);
    if (role.kind == Kind::tensor_map) return keyed("tensor_map", view.add("box", json_list(std::array{8, 32})));
    return role.kind == Kind::texture ? keyed("texture", view) : to_json(role.name);
  }

  [[nodiscard]] JsonObject buffer_for(const Role& role) const {
    JsonText shape = role.width > 1 ? json_list(std::array{to_json(count_), to_json(role.width)}) : to_json(count_);
    if (role.kind == Kind::tensor_map || (role.kind == Kind::texture && info_.kernel.texture_reads.has_others))
      shape = json_list(std::array{64, 64});
    JsonObject json;
    json.add("type", name_of(role.type)).add("shape", shape);
    if (role.kind == Kind::output) return json;
    const numeric::ElementType type = role.type.element;
    const auto range =
        is_float(type) ? std::array{-1, 1} : std::array{0, type == numeric::ElementType::boolean ? 2 : 100};
    json.add("init", JsonObject().add("uniform", json_list(range)));
    return role.kind == Kind::input || role.kind == Kind::texture ? json : json.add("mutable", true);
  }

  /// The launch, without its arguments.
  [[nodiscard]] JsonObject launch() const {
    const image::LaunchConstraints& constraints = info_.kernel.constraints;
    const auto volume = [](const auto& sizes) { return std::uint64_t{sizes[0]} * sizes[1] * sizes[2]; };
    const auto extent = [](const auto& sizes) {
      return sizes[1] == 1 && sizes[2] == 1 ? to_json(sizes[0]) : json_list(sizes);
    };
    const std::uint64_t most =
        constraints.max_block ? std::min<std::uint64_t>(256, volume(*constraints.max_block)) : 256;
    const image::Extent block =
        constraints.required_block.value_or(image::Extent{static_cast<std::uint32_t>(most), 1, 1});

    JsonText grid = to_json(formatted("cdiv({}, {})", count_, info_.triton ? 1024 : volume(block)));
    if (constraints.required_cluster) grid = extent(*constraints.required_cluster);
    if (info_.triton && volume(info_.triton->cluster) > 1) grid = extent(info_.triton->cluster);
    JsonObject json;
    json.add("kernel", escape_variables(info_.name)).add("grid", grid);
    if (info_.triton) return json;
    json.add("block", extent(block));
    if (info_.uses_dynamic_shared) json.add("shared", 16384);
    if (constraints.needs_cluster && !constraints.required_cluster) json.add("cluster", 1);
    return json;
  }

  [[nodiscard]] std::string description() const {
    const Role* input = nullptr;
    std::vector<std::string> guessed;
    for (const Role& role : info_.roles) {
      if (input == nullptr && (role.kind == Kind::input || role.kind == Kind::in_or_out)) input = &role;
      if (role.is_guessed) guessed.push_back(role.kind == Kind::opaque ? "the raw bytes" : role.name);
    }
    return formatted("To do: set the sizes, and give each output an expect such as '{} + 1'.{}{}",
                     input != nullptr ? input->name + "[i]" : "i",
                     guessed.empty() ? "" : formatted(" The types of {} are guesses.", joined(guessed, ", ")),
                     info_.constants.empty()
                         ? ""
                         : formatted(" It reads the __constant__ {}; a buffer with symbol sets that.",
                                     joined(info_.constants, ", ")));
  }

  KernelInfo info_;
  std::string count_ = "n";  // The name of the variable that holds the number of elements.
  JsonObject variables_;
  JsonObject buffers_;
  std::vector<JsonText> arguments_;
};

}  // namespace

std::string starter_spec(const Request& request) { return SpecBuilder(analyse_kernel(request)).text(request); }

}  // namespace cubin::starter
