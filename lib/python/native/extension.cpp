// The module cubin_tool._native. _native.pyi describes it, and the package's classes wrap it.
#include "cubin/compiler.hpp"
#include "cubin/version.h"
#include "launcher/library.hpp"
#include "ptx/parser.hpp"
#include "python/native/launch.hpp"
#include "support/text.hpp"

namespace cubin::python {
namespace {

template <typename... Targets>
void parse(PyObject* arguments, const char* format, Targets*... targets) {
  if (PyArg_ParseTuple(arguments, format, targets...) == 0) throw PythonError();
}

template <typename Held>
Object capsule_of(Held held) {
  auto copy = std::make_unique<Held>(std::move(held));
  Object capsule = owned(PyCapsule_New(copy.get(), typeid(Held).name(), [](PyObject* dying) {
    delete static_cast<Held*>(PyCapsule_GetPointer(dying, typeid(Held).name()));
  }));
  static_cast<void>(copy.release());
  return capsule;
}

template <typename Held>
const Held& held_in(PyObject* capsule) {
  const void* const held = PyCapsule_GetPointer(capsule, typeid(Held).name());
  if (held == nullptr) throw PythonError();
  return *static_cast<const Held*>(held);
}

Object sizes_object(const std::optional<Dim3>& sizes) {
  return sizes ? owned(Py_BuildValue("III", sizes->x, sizes->y, sizes->z)) : none();
}

// GPUs and modules

Object count_devices(PyObject*) { return owned(PyLong_FromLong(without_gil(device_count))); }

Object describe_device(PyObject* arguments) {
  PyObject* ordinal = nullptr;
  parse(arguments, "O", &ordinal);
  int chosen = 0;
  if (ordinal != Py_None) parse(arguments, "i", &chosen);
  const DeviceInfo info = without_gil([&] { return ordinal != Py_None ? device_info(chosen) : device_info(); });
  return owned(Py_BuildValue("issIIK", info.ordinal, info.name.c_str(), info.architecture().c_str(),
                             info.multiprocessors, info.max_shared_bytes,
                             static_cast<unsigned long long>(info.memory_bytes)));
}

Object load_image(PyObject* arguments) {
  const char* image = nullptr;
  Py_ssize_t size = 0;
  parse(arguments, "y#", &image, &size);
  return capsule_of(without_gil([&] { return Module(image, static_cast<std::size_t>(size)); }));
}

Object load_file(PyObject* arguments) {
  const char* path = nullptr;
  parse(arguments, "y", &path);
  return capsule_of(without_gil([&] { return Module::from_file(path); }));
}

Object list_kernels(PyObject* arguments) {
  PyObject* module = nullptr;
  parse(arguments, "O", &module);
  return list_object(held_in<Module>(module).kernel_symbols());
}

Object find_variable(PyObject* arguments) {
  PyObject* module = nullptr;
  const char* symbol = nullptr;
  parse(arguments, "Os", &module, &symbol);
  const Global variable = held_in<Module>(module).global(symbol);
  return owned(Py_BuildValue("Kn", static_cast<unsigned long long>(variable.address), variable.size));
}

// Kernels

Object find_kernel(PyObject* arguments) {
  PyObject* capsule = nullptr;
  const char* name = nullptr;
  parse(arguments, "Os", &capsule, &name);
  const auto& module = held_in<Module>(capsule);
  const Kernel kernel = without_gil([&] { return module.kernel(name); });
  const auto* const sizes = without_gil([&] { return &kernel.parameter_sizes(); });
  Object list = *sizes ? owned(PyList_New(0)) : none();
  for (const std::size_t size : sizes->value_or(std::vector<std::size_t>()))
    checked(PyList_Append(list.get(), owned(PyLong_FromSize_t(size)).get()));
  return owned(PyTuple_Pack(3, capsule_of(kernel).get(), text_object(kernel.name()).get(), list.get()));
}

Object query_attributes(PyObject* arguments) {
  PyObject* kernel = nullptr;
  parse(arguments, "O", &kernel);
  const KernelAttributes found = held_in<Kernel>(kernel).attributes();
  return owned(Py_BuildValue("IIIIIIOO", found.registers, found.local_bytes, found.static_shared_bytes,
                             found.max_dynamic_shared_bytes, found.max_block_threads, found.sm,
                             sizes_object(found.required_block).get(), sizes_object(found.required_cluster).get()));
}

Object query_occupancy(PyObject* arguments) {
  PyObject* kernel = nullptr;
  PyObject* block = nullptr;
  PyObject* shared_bytes = nullptr;
  PyObject* cluster = nullptr;
  parse(arguments, "OOOO", &kernel, &block, &shared_bytes, &cluster);
  LaunchConfig config{1, sizes_in(block, "block"), sizes_in(shared_bytes, "shared_bytes").x};
  if (cluster != Py_None) config.cluster = sizes_in(cluster, "cluster");
  const Occupancy found = held_in<Kernel>(kernel).occupancy(config);
  return owned(Py_BuildValue("II", found.blocks_per_multiprocessor, found.blocks));
}

// Signatures

Object demangle_symbol(PyObject* arguments) {
  const char* symbol = nullptr;
  parse(arguments, "s", &symbol);
  const names::Signature signature = detail::demangle(symbol);
  return owned(PyTuple_Pack(2, text_object(signature.name).get(),
                            (signature.parameters ? list_object(*signature.parameters) : none()).get()));
}

Object split_parameters(PyObject* arguments) {
  const char* list = nullptr;
  parse(arguments, "s", &list);
  return list_object(names::split_list(formatted("({})", list)));
}

Object find_element_type(PyObject* arguments) {
  const char* name = nullptr;
  parse(arguments, "s", &name);
  const std::optional<numeric::NamedType> type = numeric::parse_type(name);
  if (!type) return none();
  return owned(
      Py_BuildValue("OI", text_object(name_of(*type)).get(), size_of(type->element) << (type->is_complex ? 1 : 0)));
}

Object read_ptx_types(PyObject* arguments) {
  PyObject* image = nullptr;
  parse(arguments, "S", &image);
  const std::string_view text = up_to_nul(bytes_in(image));
  Object kernels = owned(PyDict_New());
  if (!ptx::looks_like_ptx(text)) return kernels;
  for (const ptx::Function& function : ptx::parse_module(text).functions) {
    if (!function.is_kernel) continue;
    std::vector<std::string> types;
    types.reserve(function.parameters.size());
    for (const ptx::Variable& parameter : function.parameters)
      types.emplace_back(parameter.is_pointer ? "ptr" : (parameter.is_scalar ? parameter.type.name : ""));
    checked(PyDict_SetItem(kernels.get(), text_object(function.name).get(), list_object(types).get()));
  }
  return kernels;
}

// The compiler

Object compile_source(PyObject* arguments) {
  PyObject* source = nullptr;
  const char* name = nullptr;
  const char* architecture = nullptr;
  PyObject* options = nullptr;
  PyObject* expressions = nullptr;
  PyObject* headers = nullptr;
  const char* cache = nullptr;
  parse(arguments, "SysOOO!z", &source, &name, &architecture, &options, &expressions, &PyDict_Type, &headers, &cache);
  compiler::Request request{std::string(bytes_in(source)), name, architecture, texts_in(options),
                            texts_in(expressions)};
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(headers, &position, &key, &value) != 0;)
    request.headers.emplace(text_in(key), text_in(value));
  if (cache != nullptr) request.cache_directory = cache;

  const compiler::Output output = without_gil([&] { return compiler::compile(request); });
  const Object symbols = owned(PyDict_New());
  for (const auto& [expression, symbol] : output.symbols)
    checked(PyDict_SetItem(symbols.get(), text_object(expression).get(), text_object(symbol).get()));
  const std::string_view image = output.image();
  return owned(Py_BuildValue("y#OOO", image.data(), static_cast<Py_ssize_t>(image.size()),
                             text_object(output.ptx).get(), symbols.get(), text_object(output.log).get()));
}

// The class Launcher, which is Kernel's base

struct Launcher {
  PyObject base;
  const TypedKernel* typed;
};

PyObject* new_launcher(PyTypeObject* type, PyObject* arguments, PyObject*) {
  return entered([&] {
    PyObject* kernel = nullptr;
    const char* name = nullptr;
    PyObject* parameters = nullptr;
    parse(arguments, "OsO!", &kernel, &name, &PyTuple_Type, &parameters);
    auto typed = std::make_unique<TypedKernel>(TypedKernel{held_in<Kernel>(kernel), name, {}});
    for (Py_ssize_t index = 0; index < PyTuple_Size(parameters); ++index)
      typed->parameters.push_back(read_parameter(PyTuple_GetItem(parameters, index)));
    Object self = owned(PyType_GenericAlloc(type, 0));
    reinterpret_cast<Launcher*>(self.get())->typed = typed.release();
    return self;
  });
}

void delete_launcher(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  delete reinterpret_cast<Launcher*>(self)->typed;
  reinterpret_cast<freefunc>(PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(type);
}

PyObject* launch_method(PyObject* self, PyObject* const* values, Py_ssize_t positional, PyObject* keywords) {
  return entered([&] {
    launch(*reinterpret_cast<Launcher*>(self)->typed, values, static_cast<std::size_t>(positional), keywords);
    return none();
  });
}

Object make_launcher_type() {
  static std::array<PyMethodDef, 2> methods{
      {{"launch", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(launch_method)),
        METH_FASTCALL | METH_KEYWORDS,
        "launch($self, grid, block, /, *arguments, stream=None, shared_bytes=0, cluster=None, cooperative=False, "
        "dependent=False, priority=None, strided=False)\n--\n\nChecks the arguments, and queues a launch."}}};
  std::array<PyType_Slot, 4> slots{{{Py_tp_new, reinterpret_cast<void*>(new_launcher)},
                                    {Py_tp_dealloc, reinterpret_cast<void*>(delete_launcher)},
                                    {Py_tp_methods, methods.data()}}};
  PyType_Spec spec{"cubin_tool._native.Launcher", sizeof(Launcher), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                   slots.data()};
  return owned(PyType_FromSpec(&spec));
}

template <Object (*kFunction)(PyObject*)>
constexpr PyMethodDef function(const char* name) {
  return {name, [](PyObject*, PyObject* arguments) { return entered([&] { return kFunction(arguments); }); },
          METH_VARARGS, nullptr};
}

Object make_extension() {
  static auto functions = std::to_array<PyMethodDef>({
      function<count_devices>("device_count"),
      function<describe_device>("device_info"),
      function<load_image>("load_image"),
      function<load_file>("load_file"),
      function<list_kernels>("kernel_symbols"),
      function<find_variable>("find_variable"),
      function<find_kernel>("find_kernel"),
      function<query_attributes>("attributes"),
      function<query_occupancy>("occupancy"),
      function<demangle_symbol>("demangle"),
      function<split_parameters>("split_parameters"),
      function<find_element_type>("element_type"),
      function<read_ptx_types>("ptx_types"),
      function<compile_source>("compile"),
      {},
  });
  static PyModuleDef definition{
      PyModuleDef_HEAD_INIT, "cubin_tool._native", nullptr, -1, functions.data(), nullptr, nullptr, nullptr, nullptr};
  Object module = owned(PyModule_Create(&definition));
  checked(PyModule_AddObjectRef(module.get(), "Launcher", make_launcher_type().get()));
  checked(PyModule_AddStringConstant(module.get(), "VERSION", CUBIN_VERSION_STRING));
  return module;
}

}  // namespace
}  // namespace cubin::python

PyMODINIT_FUNC PyInit__native() { return cubin::python::entered(cubin::python::make_extension); }
