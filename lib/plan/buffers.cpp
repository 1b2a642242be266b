#include "plan/buffers.hpp"

#include "plan/addresses.hpp"
#include "plan/comparisons.hpp"
#include "plan/data_files.hpp"
#include "plan/lets.hpp"
#include "plan/python_references.hpp"
#include "plan/records.hpp"
#include "support/overloaded.hpp"

namespace cubin::plan {
namespace {

using numeric::Layout;

/// A buffer's files, which are opened first because they may give its type and shape.
struct Files {
  std::optional<DataFile> init;
  std::optional<DataFile> expect;

  /// The array of the first file that states its type and shape, or null.
  [[nodiscard]] const data::Array* array() const {
    for (const std::optional<DataFile>* file : {&init, &expect}) {
      if (*file && (*file)->array()) return &*(*file)->array();
    }
    return nullptr;
  }
};

Files open_files(const spec::Buffer& buffer, Scope& scope) {
  const auto open = [&](const std::optional<spec::Values>& values) -> std::optional<DataFile> {
    const auto* const file = values ? std::get_if<spec::FileValues>(&values->value) : nullptr;
    if (file == nullptr) return std::nullopt;
    return DataFile(*file, buffer.type ? std::optional(scope.type(*buffer.type).element) : std::nullopt, scope);
  };
  return {open(buffer.init), open(buffer.expect)};
}

numeric::NamedType plan_type(const spec::Buffer& buffer, const data::Array* array, Scope& scope) {
  if (buffer.type) return scope.type(*buffer.type);
  if (array != nullptr && !array->fields.empty())
    refuse_at(buffer.where, "buffer {} needs fields, since its file holds records", buffer.name);
  if (array == nullptr || !array->type)
    refuse_at(buffer.where, "buffer {} needs a type, since its file does not tell", buffer.name);
  return *array->type;
}

/// A list may be flat, nested like the buffer, or a flat list of pairs, as complex numbers are written.
bool fits(const spec::ValueList& list, const Layout& layout) {
  if (list.items.size() != layout.count) return false;
  const bool lists_pairs =
      list.shape.size() == 2 && list.shape[1] == 2 && layout.shape.size() > 2 && layout.shape.back() == 2;
  return list.shape.size() == 1 || list.shape == layout.shape || lists_pairs;
}

class SourcePlanner {
 public:
  SourcePlanner(Scope& scope, std::size_t buffer, const Buffer& planned, std::uint64_t seed)
      : scope_(scope), buffer_(buffer), planned_(planned), layout_(planned.layout), seed_(seed) {}

  [[nodiscard]] data::Source plan(const spec::Values& values, const std::optional<DataFile>& file,
                                  expr::Stage stage) const {
    return std::visit(
        Overloaded{
            [&](const spec::Formula& formula) -> data::Source { return scope_.bind(formula, stage, buffer_); },
            [&](const spec::PythonValues& python) -> data::Source { return plan_python(python, scope_); },
            [&](const spec::ValueList& list) -> data::Source { return plan_list(list, stage, values.where); },
            [&](const spec::RandomValues& random) -> data::Source { return plan_random(random, values.where); },
            [&](const spec::PermutationValues& it) -> data::Source { return plan_permutation(it.length); },
            [&](const spec::SortedValues& it) -> data::Source { return bind_unsorted(it.array, buffer_, scope_); },
            [&](const spec::FileValues& it) { return plan_file(it, file.value()); }},
        values.value);
  }

 private:
  [[nodiscard]] data::Source plan_file(const spec::FileValues& given, const DataFile& file) const {
    if (given.pointers.empty()) return file.contents_for(planned_);
    return plan_relocation(given, file.contents_for(planned_), scope_);
  }

  [[nodiscard]] data::List plan_list(const spec::ValueList& list, expr::Stage stage, const Location& where) const {
    if (!fits(list, layout_)) {
      refuse_at(where, "this list has the shape [{}], but {} has the shape [{}]", joined(list.shape, ", "),
                layout_.name, joined(layout_.shape, ", "));
    }
    data::List expressions;
    expressions.reserve(list.items.size());
    for (const spec::Formula& item : list.items) expressions.push_back(scope_.bind(item, stage, buffer_));
    return expressions;
  }

  [[nodiscard]] data::Random plan_random(const spec::RandomValues& random, const Location& where) const {
    const numeric::Number first = scope_.number(random.first);
    const numeric::Number second = scope_.number(random.second);
    return {numeric::random_stream(seed_, layout_.name.c_str()), in_context(where.text(), [&] {
              if (random.kind == spec::RandomValues::Kind::uniform)
                return data::uniform_distribution(layout_.type, first, second);
              return data::normal_distribution(layout_.type, numeric::to_double(first), numeric::to_double(second));
            })};
  }

  [[nodiscard]] data::Random plan_permutation(const spec::Formula& given) const {
    const std::uint64_t length = scope_.count(given, "permutation");
    return {numeric::random_stream(seed_, layout_.name.c_str()),
            in_context(given.where().text(), [&] { return data::permutation(layout_, length); })};
  }

  Scope& scope_;
  std::size_t buffer_;
  const Buffer& planned_;
  const Layout& layout_;
  std::uint64_t seed_;
};

void add_inputs(std::span<const expr::Expression> expressions, Array& array) {
  for (const expr::Expression& expression : expressions) {
    array.reads_final |= expression.reads_final;
    for (const std::size_t read : expression.initial_reads) {
      if (std::find(array.inputs.begin(), array.inputs.end(), read) == array.inputs.end()) array.inputs.push_back(read);
    }
  }
}

Array array_of(Array::Role role, std::size_t index, const Buffer& buffer) {
  Array array{role, index};
  const bool is_initial = role == Array::Role::initial;
  const std::optional<data::Source>& source = is_initial ? buffer.init : buffer.expect;
  if (const auto* const python = source ? std::get_if<data::Python>(&*source) : nullptr) {
    array.inputs = python->initial_reads;
    array.reads_final = python->reads_final;
  }
  if (source) add_inputs(data::expressions_of(*source), array);
  if (!is_initial && buffer.expect_where) add_inputs({&*buffer.expect_where, 1}, array);
  return array;
}

/// The buffers with their layouts, before any expression may read them. The spec's buffers keep their indexes; the
/// fields of records and the storage of four-bit elements come after them.
class Declarations {
 public:
  struct Entry {
    Buffer buffer;
    expr::BufferSymbol symbol;
    const spec::Buffer* given = nullptr;  ///< Null for a storage, which has no contents of its own.
    Files files{};
  };

  Declarations(const spec::Spec& spec, Scope& scope) : entries(spec.buffers.size()), scope_(scope) {
    for (std::size_t index = 0; index < spec.buffers.size(); ++index) {
      const spec::Buffer& given = spec.buffers[index];
      given.fields.empty() ? declare_elements(given, index) : declare_records(given, index);
    }
  }

  std::vector<Entry> entries;

 private:
  void declare_elements(const spec::Buffer& given, std::size_t index) {
    Files files = open_files(given, scope_);
    const numeric::NamedType type = plan_type(given, files.array(), scope_);
    const std::vector<std::uint64_t> shape = plan_shape(given, files.array(), scope_);
    entries[index] = array_entry(given, given, type, shape, std::move(files));
    if (!is_four_bit(type.element)) return;
    entries.push_back(storage_entry(given, data::shape_in_bytes(shape, 4), 4, 1));
    link(index, entries.size() - 1, numeric::Field::whole(type.element, entries[index].buffer.layout.count));
  }

  void declare_records(const spec::Buffer& given, std::size_t index) {
    const RecordLayout record = lay_out_record(given, scope_);
    std::vector<Files> files;
    files.reserve(given.fields.size());
    const data::Array* array = nullptr;
    for (const spec::Buffer& field : given.fields) {
      const data::Array* const own = files.emplace_back(open_files(field, scope_)).array();
      if (own != nullptr && !own->fields.empty()) array = own;
    }
    const std::vector<std::uint64_t> shape = plan_shape(given, array, scope_);
    entries[index] = storage_entry(given, extended(shape, {record.size}), 8 * record.size, record.alignment);
    for (std::size_t number = 0; number < record.fields.size(); ++number) {
      FieldLayout field = record.fields[number];
      field.place.records = entries[index].buffer.layout.count / record.size;
      entries.push_back(
          array_entry(given.fields[number], given, field.type, extended(shape, field.shape), std::move(files[number])));
      link(entries.size() - 1, index, field.place);
    }
  }

  static std::vector<std::uint64_t> extended(std::vector<std::uint64_t> shape,
                                             const std::vector<std::uint64_t>& inner) {
    shape.insert(shape.end(), inner.begin(), inner.end());
    return shape;
  }

  /// `owner` is the buffer that has the field, or else `given` itself.
  static Entry array_entry(const spec::Buffer& given, const spec::Buffer& owner, numeric::NamedType type,
                           std::vector<std::uint64_t> shape, Files files) {
    Buffer buffer{plan_layout(given, type, std::move(shape)), given.where,
                  given.is_pinned ? device::MemoryKind::pinned : device::MemoryKind::device};
    buffer.is_complex = type.is_complex;
    return {buffer, {buffer.layout, !given.init && !owner.symbol}, &given, std::move(files)};
  }

  static Entry storage_entry(const spec::Buffer& given, std::vector<std::uint64_t> shape, std::uint64_t element_bits,
                             std::uint64_t alignment) {
    Entry entry = array_entry(given, given, {numeric::ElementType::u8}, std::move(shape), {});
    entry.given = nullptr;
    entry.symbol.packed_bits = element_bits;
    entry.symbol.alignment = alignment;
    return entry;
  }

  void link(std::size_t field, std::size_t storage, const numeric::Field& place) {
    entries[field].buffer.field = {storage, place};
    entries[field].symbol.storage = storage;
    entries[storage].buffer.fields.push_back(field);
  }

  Scope& scope_;
};

}  // namespace

std::vector<std::uint64_t> plan_shape(const spec::Buffer& buffer, const data::Array* array, Scope& scope) {
  if (!buffer.shape && array == nullptr)
    refuse_at(buffer.where, "buffer {} needs a shape, since its file does not tell", buffer.name);
  if (!buffer.shape) return array->shape;
  std::vector<std::uint64_t> shape;
  shape.reserve(buffer.shape->value.size());
  for (const spec::Formula& size : buffer.shape->value) shape.push_back(scope.count(size, "a shape's size"));
  return shape;
}

Layout plan_layout(const spec::Buffer& buffer, numeric::NamedType type, std::vector<std::uint64_t> shape) {
  const Location& where = buffer.shape ? buffer.shape->where : buffer.where;
  Layout layout{buffer.name, type.element, std::move(shape), 1};
  if (type.is_complex) layout.shape.push_back(2);
  if (layout.shape.size() > numeric::kMaxAxes) {
    refuse_at(where, "{} has {} axes, but the limit is {}", buffer.name, layout.shape.size(), numeric::kMaxAxes);
  }
  const std::uint64_t max_count = numeric::low_bits(63) / size_of(layout.type);
  if (std::find(layout.shape.begin(), layout.shape.end(), 0) != layout.shape.end()) layout.count = 0;
  for (const std::uint64_t size : layout.shape) {
    if (__builtin_mul_overflow(layout.count, size, &layout.count) || layout.count > max_count) {
      refuse_at(where, "{} would take 2^63 bytes or more, which is the limit", buffer.name);
    }
  }
  return layout;
}

std::vector<Buffer> plan_buffers(const spec::Spec& spec, std::uint64_t seed, Scope& scope) {
  const std::vector<Declarations::Entry> entries = Declarations(spec, scope).entries;
  std::vector<Buffer> buffers;
  buffers.reserve(entries.size());
  for (const Declarations::Entry& entry : entries) {
    buffers.push_back(entry.buffer);
    scope.add_buffer(entry.symbol);
  }
  plan_fixed_addresses(spec, buffers, scope);
  const std::vector<Buffer> lets = plan_lets(spec, scope);

  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (entries[index].given == nullptr) continue;
    const spec::Buffer& given = *entries[index].given;
    const Files& files = entries[index].files;
    Buffer& buffer = buffers[index];
    const SourcePlanner sources(scope, index, buffer, seed);
    if (given.init) buffer.init = sources.plan(*given.init, files.init, expr::Stage::filling);
    if (given.expect) buffer.expect = sources.plan(*given.expect, files.expect, expr::Stage::checking);
    if (given.where_expected) buffer.expect_where = scope.bind(*given.where_expected, expr::Stage::checking, index);
    buffer.is_mutable = given.is_mutable;
  }
  buffers.insert(buffers.end(), lets.begin(), lets.end());
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (entries[index].given != nullptr) plan_comparison(*entries[index].given, index, buffers, scope);
  }
  return buffers;
}

// A depth-first search with its own stack, since a chain of inits can be as long as the spec.
std::vector<Array> plan_arrays(const std::vector<Buffer>& buffers) {
  std::vector<Array> arrays;
  std::vector<bool> is_added(buffers.size());
  for (std::size_t first = 0; first < buffers.size(); ++first) {
    for (std::vector<std::size_t> waiting{first}; !buffers[first].is_poisoned() && !is_added[first];) {
      Array array = array_of(Array::Role::initial, waiting.back(), buffers[waiting.back()]);
      const auto awaited =
          std::find_if(array.inputs.begin(), array.inputs.end(), [&](std::size_t input) { return !is_added[input]; });
      if (awaited == array.inputs.end()) {
        is_added[waiting.back()] = true;
        arrays.push_back(std::move(array));
        waiting.pop_back();
      } else if (const auto start = std::find(waiting.begin(), waiting.end(), *awaited); start != waiting.end()) {
        const auto name = [&](std::size_t index) { return buffers[index].layout.name; };
        refuse_at(buffers[*awaited].where, "the inits read each other in a cycle: {} -> {}",
                  joined(std::span(start, waiting.end()), " -> ", name), name(*awaited));
      } else {
        waiting.push_back(*awaited);
      }
    }
  }
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    if (!buffers[index].expect) continue;
    Array& expected = arrays.emplace_back(array_of(Array::Role::expected, index, buffers[index]));
    for (const std::optional<std::size_t>& let : buffers[index].tolerance_lets) {
      if (!let) continue;
      expected.inputs.push_back(*let);
      expected.reads_final |= buffers[*let].let_value().reads_final;
    }
  }
  return arrays;
}

}  // namespace cubin::plan
