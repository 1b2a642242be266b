#include "python/native/readers.hpp"

#include <array>
#include <unordered_map>

namespace cubin::python {
namespace {

/// Null if the producer has no table of our major version.
const dlpack::ExchangeApi* exchange_api_in(PyObject* capsule) {
  constexpr const char* kName = "dlpack_exchange_api";
  if (PyCapsule_IsValid(capsule, kName) == 0) return nullptr;
  const auto* api = static_cast<const dlpack::ExchangeApi*>(PyCapsule_GetPointer(capsule, kName));
  while (api != nullptr && api->version.major != dlpack::kMajorVersion) api = api->older;
  return api;
}

Reader make_reader(PyObject* type) {
  const Object chosen = call(from_package("_readers", "reader_for").get(), type);
  const auto member = [&](const char* name) {
    Object value = attribute(chosen.get(), name);
    return value.get() != Py_None ? std::move(value) : nullptr;
  };
  return {static_cast<Reader::Kind>(checked(PyLong_AsLong(attribute(chosen.get(), "kind").get()))),
          type_named(attribute(chosen.get(), "element").get()),
          exchange_api_in(attribute(chosen.get(), "exchange").get()),
          member("read"),
          member("current_stream"),
          member("handle_name"),
          is_true(attribute(chosen.get(), "is_never_read_only").get())};
}

}  // namespace

const Reader& reader_of(PyObject* value) {
  // Never destroyed, since the interpreter is gone by then. The global interpreter lock guards it.
  static auto& readers = *new std::unordered_map<PyObject*, Reader>;
  // A program uses few types, and a search of the first ones is quicker than a hash.
  static std::array<std::pair<PyObject*, const Reader*>, 16> first{};
  auto* const type = reinterpret_cast<PyObject*>(Py_TYPE(value));
  for (const auto& [known, reader] : first) {
    if (known == type) return *reader;
  }
  if (const auto known = readers.find(type); known != readers.end()) return known->second;
  const auto [entry, is_new] = readers.try_emplace(type, make_reader(type));
  if (is_new) Py_INCREF(type);  // So that no other type gets its address.
  if (is_new && readers.size() <= first.size()) first.at(readers.size() - 1) = {type, &entry->second};
  return entry->second;
}

std::optional<numeric::NamedType> type_named(PyObject* name) {
  return name != Py_None ? numeric::parse_type(text_in(name)) : std::nullopt;
}

}  // namespace cubin::python
