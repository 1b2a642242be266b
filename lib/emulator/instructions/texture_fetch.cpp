// tex, tld4 and txq, on texture objects.
#include "emulator/instructions/instructions.hpp"
#include "numeric/rounding.hpp"

namespace cubin::emulator {
namespace {

struct Geometry {
  unsigned axes = 1;
  bool is_layered = false;
};

// The operands of a step that reads texels, after its four results. There is a coordinate for each axis.
enum TextureOperand : std::uint8_t { kHandleOperand = 4, kIsLayeredOperand, kLayerOperand, kFirstCoordinateOperand };

const Texture& texture_in(Warp& warp, RegisterIndex reg, unsigned lane) {
  const Textures& textures = warp.block().launch().textures;
  const u64 handle = get_lane<u64>(warp.registers(reg), lane);
  const auto found = textures.find(handle);
  if (found == textures.end()) warp.fault(lane, formatted("used {:#x} as a texture object, but it is not one", handle));
  return found->second;
}

/// Faults if the instruction and the texture differ in shape. CUDA leaves the result undefined.
void check_geometry(Warp& warp, unsigned lane, const Geometry& used, const TextureDescription& texture) {
  if (used.axes == texture.axes.size() && used.is_layered == (texture.layers != 0)) return;
  warp.fault(lane, formatted("read a {}{}D texture as a {}{}D one", texture.layers != 0 ? "layered " : "",
                             texture.axes.size(), used.is_layered ? "layered " : "", used.axes));
}

/// Stores what `read(texture, coordinates, layer)` gives. `Coordinate` is the registers' type.
template <typename Coordinate, typename Read>
void read_texels(Warp& warp, const Step& step, Mask lanes, const Read& read) {
  const auto axes = static_cast<unsigned>(step.operands.size() - kFirstCoordinateOperand);
  for_each_lane(lanes, [&](unsigned lane) {
    const Texture& texture = texture_in(warp, step.operands[kHandleOperand], lane);
    check_geometry(warp, lane, {axes, get_lane<u32>(warp.operand(step, kIsLayeredOperand), lane) != 0},
                   texture.description());
    if (std::is_floating_point_v<Coordinate> && texture.description().is_linear_memory)
      warp.fault(lane, "sampled a texture in linear memory, which only tex1Dfetch can read");
    if (std::is_integral_v<Coordinate> && axes == 1 && texture.description().layers == 0 &&
        !texture.description().is_linear_memory)
      warp.fault(lane, "used tex1Dfetch on a texture in an array, of which a GPU reads only zeros");
    std::array<Coordinate, 3> coordinates{};
    for (unsigned axis = 0; axis < axes; ++axis)
      coordinates[axis] = get_lane<Coordinate>(warp.operand(step, kFirstCoordinateOperand + axis), lane);
    const Texel texel = read(texture, coordinates, get_lane<u32>(warp.operand(step, kLayerOperand), lane));
    for (std::size_t index = 0; index < texel.size(); ++index) set_lane(warp.operand(step, index), lane, texel[index]);
  });
}

void fetch_texels(Warp& warp, const Step& step, Mask lanes) {
  read_texels<s32>(warp, step, lanes, [](const Texture& texture, const std::array<s32, 3>& at, u32 layer) {
    return texture.fetch({at[0], at[1], at[2]}, layer);
  });
}

void sample_texels(Warp& warp, const Step& step, Mask lanes) {
  read_texels<float>(warp, step, lanes, [](const Texture& texture, const Texture::Coordinates& at, u32 layer) {
    return texture.sample(at, layer);
  });
}

/// The immediate is the channel.
void gather_texels(Warp& warp, const Step& step, Mask lanes) {
  read_texels<float>(warp, step, lanes, [&](const Texture& texture, const Texture::Coordinates& at, u32 layer) {
    return texture.gather(at, layer, step.immediate);
  });
}

/// The immediate is the axis.
void query_texture_size(Warp& warp, const Step& step, Mask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    const auto& axes = texture_in(warp, step.operands[1], lane).description().axes;
    set_lane(warp.operand(step, 0), lane, step.immediate < axes.size() ? axes[step.immediate].size : kUndefinedWord);
  });
}

Geometry take_geometry(Decoder& decoder) {
  if (const std::optional<unsigned> layered = decoder.take_one_of({"a1d", "a2d"})) return {*layered + 1, true};
  return {decoder.require_one_of({"1d", "2d", "3d"}) + 1, false};
}

/// From the second operand, `[handle, ...]`. A name that is no register is a texture reference, which CUDA 12 removed.
RegisterIndex texture_handle(Decoder& decoder) {
  const Operand& given = decoder.operand(1);
  if (given.kind != Operand::Kind::address || decoder.find_register(given) == nullptr) decoder.lacks();
  return decoder.source(Operand{.name = given.name}, type_of<u64>());
}

/// `operands` starts with the four results.
Step& emit_texel_read(Decoder& decoder, Handler run, std::vector<RegisterIndex> operands, const Geometry& geometry) {
  operands.push_back(texture_handle(decoder));
  const std::vector<Operand>& after_handle = decoder.operand(1).items;
  if (after_handle.size() != 1) decoder.lacks();  // A separate sampler.
  const std::vector<Operand>& given =
      after_handle.front().kind == Operand::Kind::vector ? after_handle.front().items : after_handle;
  const unsigned first = geometry.is_layered ? 1 : 0;
  if (given.size() < first + geometry.axes) decoder.malformed("it has too few coordinates");

  operands.push_back(decoder.constant(first));
  operands.push_back(geometry.is_layered ? decoder.source(given.front(), type_of<u32>()) : decoder.constant(0));
  const Type type = run == fetch_texels ? type_of<s32>() : type_of<float>();
  for (unsigned axis = 0; axis < geometry.axes; ++axis) operands.push_back(decoder.source(given[first + axis], type));
  Step& step = decoder.emit(Opcode::texture, run, operands);
  step.results.assign(operands.begin(), operands.begin() + kHandleOperand);
  step.sources.assign(operands.begin() + kLayerOperand, operands.end());
  return step;
}

std::vector<RegisterIndex> texel_destinations(Decoder& decoder, const Type& type, std::size_t count) {
  if (decoder.operand(0).kind == Operand::Kind::pair) decoder.lacks();  // With a sparse texture's predicate.
  std::vector<RegisterIndex> registers;
  for (const Operand& item : decoder.items(0, count)) registers.push_back(decoder.destination(item, type));
  return registers;
}

/// Reads f32 values, and rounds them into four f16 registers or two f16x2 ones.
void emit_half_read(Decoder& decoder, Handler run, const Type& type, const Geometry& geometry) {
  const std::vector<RegisterIndex> wide{decoder.temporary(), decoder.temporary(), decoder.temporary(),
                                        decoder.temporary()};
  emit_texel_read(decoder, run, wide, geometry);
  const Computation narrow = lanewise([](float low, float high) {
    return static_cast<u32>(encode_float(numeric::ElementType::f16, high) << 16 |
                            encode_float(numeric::ElementType::f16, low));
  });
  const bool is_paired = type.size == 4;
  const std::vector<RegisterIndex> results = texel_destinations(decoder, type, is_paired ? 2 : 4);
  for (std::size_t index = 0; index < results.size(); ++index) {
    const RegisterIndex high = is_paired ? wide[2 * index + 1] : decoder.constant(0);
    decoder.emit(narrow, {results[index], wide[is_paired ? 2 * index : index], high});
  }
}

void decode_tex(Decoder& decoder) {
  // A texture has one mipmap level, so the operands that choose among them change nothing.
  const unsigned level_operands = decoder.take_one_of({"base", "level", "grad"}).value_or(0);
  for (unsigned index = 0; index < level_operands; ++index) decoder.operand(2 + index);
  const Geometry geometry = take_geometry(decoder);
  const Type type = decoder.take_type();
  decoder.require_one_of({type.name == "f16x2" ? "v2" : "v4"});
  const Handler run = decoder.require_one_of({"s32", "f32"}) == 0 ? fetch_texels : sample_texels;
  if (type.name.starts_with("f16")) return emit_half_read(decoder, run, type, geometry);
  if (type.size != 4) decoder.lacks();
  emit_texel_read(decoder, run, texel_destinations(decoder, type, 4), geometry);
}

void decode_tld4(Decoder& decoder) {
  const unsigned channel = decoder.require_one_of({"r", "g", "b", "a"});
  const Geometry geometry = take_geometry(decoder);
  const Type type = decoder.take_type();
  if (geometry.axes != 2 || type.size != 4 || !decoder.take("v4") || !decoder.take("f32")) decoder.lacks();
  emit_texel_read(decoder, gather_texels, texel_destinations(decoder, type, 4), geometry).immediate = channel;
}

void decode_txq(Decoder& decoder) {
  const unsigned axis = decoder.require_one_of({"width", "height", "depth"});
  const RegisterIndex result = decoder.destination(0, decoder.take_type());
  decoder.emit(Opcode::texture, query_texture_size, {result, texture_handle(decoder)}).writes(result).immediate = axis;
}

}  // namespace

Instructions texture_instructions() { return {{"tex", decode_tex}, {"tld4", decode_tld4}, {"txq", decode_txq}}; }

}  // namespace cubin::emulator
