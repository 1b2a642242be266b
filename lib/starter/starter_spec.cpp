#include "starter/starter_spec.hpp"

#include "image/kernel_search.hpp"
#include "plan/module_cache.hpp"
#include "plan/triton_launch.hpp"
#include "report/json_text.hpp"
#include "starter/roles.hpp"
#include "support/text.hpp"

namespace cubin::starter {
namespace {

namespace fs = std::filesystem;
using Kind = Role::Kind;

/// So that a spec finds no `${name}` in it.
std::string without_variables(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) plain += text.substr(at, 2) == "${" ? "$$" : text.substr(at, 1);
  return plain;
}

std::string in_json(std::string_view text) { return report::json_string(without_variables(text)); }

/// The kernel, and all that is known of it.
struct Subject {
  image::Kernel kernel;
  std::string name;  ///< The shortest that finds it.
  std::optional<spec::TritonLaunch> triton;
  std::vector<Role> roles;
  bool uses_dynamic_shared = false;
  std::vector<std::string> constants{};
};

std::string shortest_name(const plan::Module& module, const std::string& symbol,
                          const std::optional<std::string>& given) {
  if (given && plan::template_name(*given)) return *given;  // Source is instantiated by this spelling.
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

std::map<std::string, std::string> defines_of(const Request& request) {
  std::map<std::string, std::string> defines;
  for (const std::string& definition : request.definitions) {
    const std::size_t equals = definition.find('=');
    defines[definition.substr(0, equals)] = equals == std::string::npos ? "1" : definition.substr(equals + 1);
  }
  return defines;
}

Subject find_subject(const Request& request) {
  if (spec::is_triton_source(request.module))
    refuse("{}: Triton source does not tell the types of its parameters, so its spec is written by hand",
           request.module);
  const Location where = Location::whole("init");
  spec::Spec spec;
  spec.module = {.where = where, .path = spec::Text{without_variables(request.module), where}};
  if (request.triton) spec.module->triton = {without_variables(*request.triton), where};
  if (request.compiler) spec.module->compiler = {*request.compiler, where};
  if (request.database) spec.module->database = {without_variables(*request.database), where};
  for (const auto& [name, value] : defines_of(request)) spec.module->defines[name] = {without_variables(value), where};
  for (const std::string& directory : request.include_directories)
    spec.module->include.push_back({without_variables(directory), where});
  if (request.kernel) spec.launches.emplace_back().kernel = {*request.kernel, where};
  const spec::Case only;
  const plan::Target target{
      request.architecture ? device::architecture_properties(image::parse_architecture("--arch", *request.architecture))
                           : device::reference_properties(),
      /*needs_matching_image=*/false};
  plan::Scope scope(spec, only, target.device);
  const auto module = plan::ModuleCache().load(*spec.module, {spec, only}, scope, target);

  const std::vector<image::Kernel>& kernels = module->kernels();
  if (!request.kernel && kernels.empty())
    refuse("{} has no kernel; name a template in full, as in --kernel 'scale<float>'", request.module);
  if (!request.kernel && kernels.size() > 1) {
    refuse("{} has {} kernels; choose one with --kernel:{}", request.module, kernels.size(), module->kernel_listing());
  }
  const plan::FoundKernel& found = module->find_kernel(request.kernel ? *request.kernel : kernels.front().symbol);
  Subject subject{found.kernel,
                  shortest_name(*module, found.kernel.symbol, request.kernel),
                  plan::triton_launch_for(*spec.module, found.kernel, scope),
                  {}};
  if (subject.triton) subject.kernel = plan::without_hidden_parameters(subject.kernel, *subject.triton);

  const InputFile file(request.module);
  const plan::Code typed = found.part->find_ptx().value_or(*found.part->code);
  const Bytes ptx = typed.image.kind == image::Kind::ptx ? image::unpack(typed.image) : Bytes();
  const Usage usage = ptx.empty() ? Usage() : usage_in_ptx(as_text(ptx), found.kernel.symbol);
  const std::string_view source = plan::is_source(file) ? file.text() : "";
  subject.roles =
      guess_roles(subject.kernel,
                  parameters_in_source(source, declared_name(found.kernel.symbol), subject.kernel.parameters.size()),
                  usage.addresses);
  subject.uses_dynamic_shared = usage.uses_dynamic_shared;
  for (const std::string& symbol : usage.constants) subject.constants.push_back(image::demangle(symbol).name);
  return subject;
}

class Writer {
 public:
  explicit Writer(Subject subject) : subject_(std::move(subject)) {
    Role* const count = find_count(subject_.roles);
    const auto is_taken = [this](const Role& role) { return role.name == count_; };
    if (count != nullptr && !count->name.starts_with("value")) {
      count_ = count->name;
    } else {
      while (std::any_of(subject_.roles.begin(), subject_.roles.end(), is_taken))
        count_ = count_ == "n" ? "elements" : count_ + '_';
      if (count != nullptr) count->name = count_;
    }
    variables_.push_back(formatted(R"("{}": 1024)", count_));
    for (const Role& role : subject_.roles) arguments_.push_back(argument_for(role));
  }

  [[nodiscard]] std::string text(const Request& request) const {
    const auto relative = [&](const std::string& path) {
      if (report::json_string(path).find("\ufffd") != std::string::npos)
        refuse("{}: a spec cannot name a path that is not UTF-8", path);
      const fs::path absolute = fs::weakly_canonical(fs::absolute(path).parent_path()) / fs::path(path).filename();
      return in_json(absolute.lexically_proximate(fs::weakly_canonical(fs::absolute(request.directory))).string());
    };
    std::string extras;
    const auto define = [](const auto& entry) {
      return formatted("{}: {}", report::json_string(entry.first), in_json(entry.second));
    };
    if (subject_.triton) extras += formatted(R"(, "triton": {})", relative(subject_.triton->path));
    if (request.compiler) extras += formatted(R"(, "compiler": {})", in_json(*request.compiler));
    if (request.database) extras += formatted(R"(, "database": {})", relative(*request.database));
    if (!request.definitions.empty())
      extras += formatted(R"(, "defines": {{{}}})", joined(defines_of(request), ", ", define));
    if (!request.include_directories.empty())
      extras += formatted(R"(, "include": [{}])", joined(request.include_directories, ", ", relative));
    const std::string module =
        extras.empty() ? relative(request.module) : formatted(R"({{"path": {}{}}})", relative(request.module), extras);
    return formatted(R"({{
  "description": {},
  "module": {},
  "vars": {{{}}},
  "buffers": {{{}{}}},
  "launches": [
    {{
      "kernel": {},
      {},
      "args": [{}]
    }}
  ]
}}
)",
                     in_json(description()), module, joined(variables_, ", "), joined(buffers_, ","),
                     buffers_.empty() ? "" : "\n  ", in_json(subject_.name), joined(geometry(), ",\n      "),
                     joined(arguments_, ", "));
  }

 private:
  std::string argument_for(const Role& role) {
    const std::string_view type = name_of(role.type);
    if (role.kind == Kind::opaque) return formatted(R"({{"bytes": "{}"}})", std::string(2 * role.size, '0'));
    if (role.kind == Kind::value) {
      if (role.type.is_complex) return formatted(R"({{"{}": [1, 0]}})", type);
      if (role.width > 1) return formatted(R"({{"{}": [{}]}})", type, joined(std::vector(role.width, 1), ", "));

      if (role.name != count_) variables_.push_back(formatted(R"("{}": {})", role.name, role.may_be_size() ? 32 : 1));
      return formatted(R"({{"{}": "{}"}})", type, role.name);
    }
    std::string shape = role.width > 1 ? formatted(R"(["{}", {}])", count_, role.width) : in_json(count_);
    if (role.kind == Kind::tensor_map || (role.kind == Kind::texture && subject_.kernel.texture_reads.has_others))
      shape = "[64, 64]";
    buffers_.push_back(
        formatted("\n    \"{}\": {{\"type\": \"{}\", \"shape\": {}{}}}", role.name, type, shape, contents_for(role)));
    if (role.kind == Kind::texture) return formatted(R"({{"texture": {{"buffer": "{}"}}}})", role.name);
    return role.kind == Kind::tensor_map
               ? formatted(R"({{"tensor_map": {{"buffer": "{}", "box": [8, 32]}}}})", role.name)
               : in_json(role.name);
  }

  static std::string contents_for(const Role& role) {
    if (role.kind == Kind::output) return "";
    const numeric::ElementType type = role.type.element;
    const std::string_view range =
        is_float(type) ? "-1, 1" : (type == numeric::ElementType::boolean ? "0, 2" : "0, 100");
    return formatted(R"(, "init": {{"uniform": [{}]}}{})", range,
                     role.kind == Kind::input || role.kind == Kind::texture ? "" : R"(, "mutable": true)");
  }

  [[nodiscard]] std::vector<std::string> geometry() const {
    const image::LaunchConstraints& constraints = subject_.kernel.constraints;
    const auto volume = [](const auto& sizes) { return std::uint64_t{sizes[0]} * sizes[1] * sizes[2]; };
    const auto list = [](const auto& sizes) {
      return sizes[1] == 1 && sizes[2] == 1 ? formatted("{}", sizes[0]) : formatted("[{}]", joined(sizes, ", "));
    };
    const std::uint64_t most =
        constraints.max_block ? std::min<std::uint64_t>(256, volume(*constraints.max_block)) : 256;
    const image::Extent block =
        constraints.required_block.value_or(image::Extent{static_cast<std::uint32_t>(most), 1, 1});

    std::string grid = formatted("\"cdiv({}, {})\"", count_, subject_.triton ? 1024 : volume(block));
    if (constraints.required_cluster) grid = list(*constraints.required_cluster);
    if (subject_.triton && volume(subject_.triton->cluster) > 1) grid = list(subject_.triton->cluster);
    std::vector<std::string> keys{R"("grid": )" + grid};
    if (subject_.triton) return keys;
    keys.push_back(R"("block": )" + list(block));
    if (subject_.uses_dynamic_shared) keys.emplace_back(R"("shared": 16384)");
    if (constraints.needs_cluster && !constraints.required_cluster) keys.emplace_back(R"("cluster": 1)");
    return keys;
  }

  [[nodiscard]] std::string description() const {
    const Role* input = nullptr;
    std::vector<std::string> guessed;
    for (const Role& role : subject_.roles) {
      if (input == nullptr && (role.kind == Kind::input || role.kind == Kind::in_or_out)) input = &role;
      if (role.is_guessed) guessed.push_back(role.kind == Kind::opaque ? "the raw bytes" : role.name);
    }
    return formatted("To do: set the sizes, and give each output an expect such as '{} + 1'.{}{}",
                     input != nullptr ? input->name + "[i]" : "i",
                     guessed.empty() ? "" : formatted(" The types of {} are guesses.", joined(guessed, ", ")),
                     subject_.constants.empty()
                         ? ""
                         : formatted(" It reads the __constant__ {}; a buffer with symbol sets that.",
                                     joined(subject_.constants, ", ")));
  }

  Subject subject_;
  std::string count_ = "n";
  std::vector<std::string> variables_;
  std::vector<std::string> buffers_;
  std::vector<std::string> arguments_;
};

}  // namespace

std::string starter_spec(const Request& request) { return Writer(find_subject(request)).text(request); }

}  // namespace cubin::starter
