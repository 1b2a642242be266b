#include "emulator/instructions/lanewise.hpp"

namespace cubin::emulator {

void apply(Decoder& decoder, Handler handler, const Type& result, std::span<const Type> arguments,
           std::initializer_list<PlaneIndex> extra) {
  std::vector<PlaneIndex> operands{decoder.destination(0, result)};
  for (const Type& type : arguments.first(arguments.size() - extra.size()))
    operands.push_back(decoder.source(operands.size(), type));
  operands.insert(operands.end(), extra);
  decoder.emit(handler, std::move(operands));
}

}  // namespace cubin::emulator
