#include "emulator/linker.hpp"

#include "emulator/idioms.hpp"
#include "emulator/instructions/instructions.hpp"
#include "emulator/invariants.hpp"
#include "emulator/register_reuse.hpp"
#include "emulator/statement_order.hpp"
#include "emulator/wgmma/registers.hpp"
#include "emulator/written_regions.hpp"
#include "support/error.hpp"

namespace cubin::emulator {
namespace {

void decode_function(FunctionBuilder& function) {
  const ptx::Body& body = function.body();
  const std::vector<std::size_t> order = order_statements(body);
  // For the steps that have no statement: loading parameters, jumps between reordered code, and the final return.
  ptx::Statement implied;
  implied.text = implied.opcode = "ret";
  implied.line = function.syntax().body->line;
  Decoder prologue(function, implied);
  emit_prologue(prologue);

  std::vector<std::uint32_t> first_step(body.statements.size() + 1);
  for (std::size_t position = 0; position < order.size(); ++position) {
    const std::size_t index = order[position];
    const ptx::Statement& statement = index < body.statements.size() ? body.statements[index] : implied;
    first_step[index] = static_cast<std::uint32_t>(function.steps.size());
    try {
      Decoder decoder(function, statement);
      decode_statement(decoder);
      decoder.finish();
    } catch (const Error& error) {
      throw Error(error.kind(),
                  formatted("{} (in {}, line {} of the PTX)", error.what(), function.function.name, statement.line));
    }
    if (falls_through(statement) && (position + 1 == order.size() || order[position + 1] != index + 1)) {
      Decoder jump(function, implied);
      emit_jump(jump, index + 1);
    }
  }
  for (Step& step : function.steps) {
    for (std::uint32_t& target : step.targets) target = first_step[target];
  }
}

class Linker {
 public:
  explicit Linker(const Module& module) : builder_(module) {}

  Program link(std::uint64_t kernel) {
    decode_with_callees(kernel, 0);
    Program& program = builder_.program();
    program.kernel = kernel;
    program.source_files = builder_.module().syntax().files;
    place_registers();
    // Callees come first. A warp runs its lowest step, so lanes that skipped a call wait for those that made it.
    for (FunctionBuilder* const function : callees_first_) append(*function);
    find_idioms(program);
    watch_wgmma_registers(program);
    program.store_roots = find_store_roots(program);
    hoist_invariants(program);
    reuse_registers(program);
    return std::move(program);
  }

 private:
  void decode_with_callees(std::uint64_t address, int depth) {
    constexpr int kMaxDepth = 2000;
    if (functions_.contains(address)) return;
    if (depth > kMaxDepth) unsupported("the CPU device cannot run a chain of over {} different functions", kMaxDepth);
    FunctionBuilder& function = functions_.try_emplace(address, builder_, address).first->second;
    decode_function(function);
    if (function.calls_indirectly) add_indirect_callees(function);
    for (const std::uint64_t callee : function.callees) decode_with_callees(callee, depth + 1);
    callees_first_.push_back(&function);
  }

  /// A pointer to a function may have been stored by another kernel, or be in a table.
  void add_indirect_callees(FunctionBuilder& caller) {
    const Module& module = builder_.module();
    if (!address_taken_) address_taken_ = find_address_taken(module);
    for (const std::uint64_t address : *address_taken_) {
      if (!module.function_at(address).is_kernel) caller.callees.insert(address);
    }
  }

  static std::vector<std::uint64_t> find_address_taken(const Module& module) {
    std::vector<std::uint64_t> addresses = module.functions_in_variables();
    for (const ptx::Function& function : module.syntax().functions) {
      if (!function.body) continue;
      for (const ptx::Statement& statement : ptx::parse_body(function).statements) {
        if (statement.opcode != "mov" || statement.operands.size() != 2) continue;
        const std::uint64_t address = module.address_of(statement.operands[1].name).value_or(0);
        if (is_function_address(address)) addresses.push_back(address);
      }
    }
    return addresses;
  }

  /// Each function's registers go above those of all its callers, except for recursive calls.
  void place_registers() {
    Program& program = builder_.program();
    const RegisterIndex first_free = kFirstConstant + static_cast<RegisterIndex>(program.constants.size());
    std::set<std::uint64_t> placed;
    for (auto builder = callees_first_.rbegin(); builder != callees_first_.rend(); ++builder) {
      Function& function = (*builder)->function;
      function.first_register = std::max(function.first_register, first_free);
      const RegisterIndex end = function.first_register + function.register_count;
      program.register_count = std::max(program.register_count, end);
      placed.insert((*builder)->address());
      for (const std::uint64_t address : (*builder)->callees) {
        Function& callee = functions_.at(address).function;
        if (!placed.contains(address)) callee.first_register = std::max(callee.first_register, end);
      }
    }
  }

  void append(FunctionBuilder& builder) {
    Program& program = builder_.program();
    Function& function = builder.function;
    function.entry = static_cast<std::uint32_t>(program.steps.size());
    const auto relocate = [&](RegisterIndex& reg) {
      if ((reg & FunctionBuilder::kOwnRegister) != 0)
        reg = function.first_register + (reg ^ FunctionBuilder::kOwnRegister);
    };
    const auto is_constant = [](RegisterIndex reg) {
      return reg >= kFirstConstant && reg < FunctionBuilder::kOwnRegister;
    };
    for (Step& step : builder.steps) {
      std::erase_if(step.sources, is_constant);
      for (std::vector<RegisterIndex>* registers : {&step.operands, &step.results, &step.sources})
        std::for_each(registers->begin(), registers->end(), relocate);
      step.function = function.entry;
      relocate(step.guard);
      relocate(step.address.base);
      for (std::uint32_t& target : step.targets) target += function.entry;
      program.steps.push_back(std::move(step));
    }
    program.functions.emplace(builder.address(), std::move(function));
  }

  ProgramBuilder builder_;
  std::map<std::uint64_t, FunctionBuilder> functions_;
  std::vector<FunctionBuilder*> callees_first_;
  std::optional<std::vector<std::uint64_t>> address_taken_;
};

}  // namespace

Program link_kernel(const Module& module, std::string_view name) {
  const std::uint64_t address = module.address_of(name).value_or(0);
  if (!is_function_address(address) || !module.function_at(address).is_kernel) refuse("there is no kernel {}", name);
  return Linker(module).link(address);
}

}  // namespace cubin::emulator
