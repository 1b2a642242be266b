#include "emulator/register_reuse.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "emulator/liveness.hpp"

namespace cubin::emulator {
namespace {

/// The steps from the first that mentions a variable to the last. A variable is a register of PTX, of one or more
/// words.
struct Lifetime {
  RegisterIndex first_word = 0;
  unsigned words = 0;
  std::uint32_t block = 0;  ///< From 1. It is 0 if no step mentions the variable.
  std::size_t last_step = 0;
  bool is_local = true;  ///< Each of its words is written in that block before it is read there, and nowhere else.
  RegisterIndex renamed = 0;
};

template <typename Visit>
void for_each_mention(Step& step, const Visit& visit) {
  visit(step.guard);
  visit(step.address.base);
  for (std::vector<RegisterIndex>* list : {&step.operands, &step.results, &step.sources}) {
    for (RegisterIndex& reg : *list) visit(reg);
  }
}

class Renamer {
 public:
  explicit Renamer(Program& program)
      : kernel_(program.kernel_function()),
        steps_(std::span(program.steps).subspan(kernel_.entry)),
        lifetime_of_(program.register_count) {
    lifetimes_.reserve(kernel_.variable_words.size());
    for (RegisterIndex reg = kernel_.first_register; const unsigned words : kernel_.variable_words) {
      std::fill_n(&lifetime_of_[reg], words, &lifetimes_.emplace_back(Lifetime{reg, words}));
      reg += words;
    }
    for (Step& step : program.invariant_steps) for_each_mention(step, [this](RegisterIndex reg) { keep(reg); });
    find_lifetimes(find_leaders(program));
  }

  /// A variable takes the place of the last one of its size to have died, or else keeps its own.
  void run() {
    std::map<unsigned, std::vector<RegisterIndex>> vacant;
    std::vector<Lifetime*> mentioned;
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      mentioned.clear();
      for_each_mention(steps_[index], [&](RegisterIndex& reg) {
        Lifetime* const variable = lifetime_of_[reg];
        if (variable == nullptr || !variable->is_local) return;
        if (std::vector<RegisterIndex>& places = vacant[variable->words]; variable->renamed == 0) {
          variable->renamed = places.empty() ? variable->first_word : places.back();
          if (!places.empty()) places.pop_back();
        }
        reg += variable->renamed - variable->first_word;
        mentioned.push_back(variable);
      });
      for (Lifetime* const variable : mentioned) {
        if (variable->last_step == index && std::exchange(variable->is_local, false))
          vacant[variable->words].push_back(variable->renamed);
      }
    }
  }

 private:
  void keep(RegisterIndex reg) {
    if (reg < lifetime_of_.size() && lifetime_of_[reg] != nullptr) lifetime_of_[reg]->is_local = false;
  }

  void find_lifetimes(const std::vector<bool>& is_leader) {
    std::vector<bool> is_written(lifetime_of_.size());
    std::uint32_t block = 0;
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      Step& step = steps_[index];
      block += is_leader[index] ? 1 : 0;
      for_each_mention(step, [&](RegisterIndex reg) {
        Lifetime* const variable = lifetime_of_[reg];
        if (variable == nullptr) return;
        if (variable->block != 0 && variable->block != block) keep(reg);
        // The checks of wgmma know registers by number.
        if (step.watched != nullptr || step.opcode == Opcode::wgmma) keep(reg);
        variable->block = block;
        variable->last_step = index;
      });
      for (const RegisterIndex reg : reads_of(step)) {
        if (reg < is_written.size() && !is_written[reg]) keep(reg);
      }
      for (const RegisterIndex reg : step.results) {
        is_written[reg] = true;
        if (!is_sure_to_write(step)) keep(reg);
      }
    }
  }

  const Function& kernel_;
  std::span<Step> steps_;
  std::vector<Lifetime> lifetimes_;
  std::vector<Lifetime*> lifetime_of_;  // By register. Null for all but the kernel's own.
};

}  // namespace

void reuse_registers(Program& program) { Renamer(program).run(); }

}  // namespace cubin::emulator
