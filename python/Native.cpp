// `stepwell._native`: the runtime's C API for the Python package, which alone uses it.

#include <stepwell/runtime.h>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <span>

namespace nb = nanobind;

namespace {

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void check(sw_status status) {
  std::unique_ptr<sw_error, decltype(&sw_status_release)> owner(status, sw_status_release);
  if (status)
    throw Failure(sw_status_message(status));
}

template <typename Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle *)>;

template <typename Handle, typename Create, typename... Arguments>
Owned<Handle> own(void (*release)(Handle *), Create create, Arguments... arguments) {
  Handle *handle = nullptr;
  check(create(arguments..., &handle));
  return {handle, release};
}

struct Device {
  Device(const std::string &name, size_t threads) {
    sw_device_options options = {.struct_size = sizeof options, .threads = threads};
    handle = own(sw_device_release, sw_device_open, name.c_str(), &options);
  }

  Owned<sw_device> handle = {nullptr, nullptr};
};

/// Anything with DLPack or a buffer. What is not contiguous is copied by its own library.
using Argument = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

/// Such as "f32" and "ui8". Empty if it is none of ours.
std::string nameElement(nb::dlpack::dtype type) {
  using enum nb::dlpack::dtype_code;
  std::string bits = std::to_string(type.bits);
  switch (static_cast<nb::dlpack::dtype_code>(type.code)) {
  case Int:
    return "si" + bits;
  case UInt:
    return "ui" + bits;
  case Float:
    return "f" + bits;
  case Bfloat:
    return "bf" + bits;
  case Complex:
    return "complex<f" + std::to_string(type.bits / 2) + ">";
  case Bool:
    return "i1";
  default:
    return "";
  }
}

sw_element_type findElement(const std::string &name) {
  for (int number = SW_TYPE_I1; number <= SW_TYPE_COMPLEX_F64; ++number)
    if (auto type = static_cast<sw_element_type>(number); name == sw_element_type_name(type))
      return type;
  throw Failure("an array's element type is none that a module takes");
}

nb::list describe(std::span<const sw_value_info *const> values) {
  nb::list described;
  for (const sw_value_info *value : values)
    described.append(
        nb::make_tuple(value->name, value->type, sw_element_type_name(value->element_type)));
  return described;
}

class Module {
public:
  /// Without a device, it can only be described.
  Module(const Device *device, const std::string &path,
         const std::vector<std::pair<std::string, std::string>> &parameters)
      : module(own(sw_module_release, sw_module_load_file, device ? device->handle.get() : nullptr,
                   path.c_str())) {
    for (const auto &[scope, file] : parameters)
      check(sw_module_add_parameters(module.get(), scope.c_str(), file.c_str()));
    if (device)
      context = own(sw_context_release, sw_context_create, module.get());
  }

  nb::list listFunctions() const {
    nb::list functions;
    for (size_t i = 0; const sw_function_info *each = sw_module_function_at(module.get(), i); ++i)
      functions.append(nb::make_tuple(each->name, describe({each->arguments, each->argument_count}),
                                      describe({each->results, each->result_count})));
    return functions;
  }

  std::vector<std::string> listDevices() const {
    std::vector<std::string> kinds;
    while (const sw_variant_info *each = sw_module_variant_at(module.get(), kinds.size()))
      kinds.emplace_back(each->device);
    return kinds;
  }

  /// Each argument comes with the name of its element type, unless that is the array's own. Each
  /// result is its bytes and its shape.
  nb::list call(size_t index,
                const std::vector<std::pair<Argument, std::string>> &arguments) const {
    const sw_function_info *function = sw_module_function_at(module.get(), index);
    if (!function || !context)
      throw Failure("this module has no such function to call");
    std::vector<sw_input> inputs;
    inputs.reserve(arguments.size());
    for (const auto &[array, element] : arguments)
      inputs.push_back(
          {.struct_size = sizeof(sw_input),
           .element_type = findElement(element.empty() ? nameElement(array.dtype()) : element),
           .rank = array.ndim(),
           .shape = array.shape_ptr(),
           .data = array.data(),
           .size = array.nbytes()});
    std::vector<std::vector<int64_t>> shapes(function->result_count);
    std::vector<sw_output> outputs(function->result_count);
    for (size_t i = 0; i < outputs.size(); ++i) {
      shapes[i].resize(function->results[i]->rank);
      outputs[i] = {.struct_size = sizeof(sw_output), .allocate = true, .shape = shapes[i].data()};
    }
    {
      nb::gil_scoped_release released;
      check(sw_call(context.get(), index, inputs.data(), inputs.size(), outputs.data(),
                    outputs.size(), nullptr));
    }
    nb::list results;
    for (size_t i = 0; i < outputs.size(); ++i) {
      nb::capsule owner(outputs[i].buffer, [](void *buffer) noexcept {
        sw_buffer_release(static_cast<sw_buffer *>(buffer));
      });
      nb::ndarray<nb::numpy, uint8_t> bytes(sw_buffer_data(outputs[i].buffer), {outputs[i].size},
                                            owner);
      results.append(nb::make_tuple(bytes, shapes[i]));
    }
    return results;
  }

private:
  Owned<sw_module> module;
  Owned<sw_context> context = {nullptr, nullptr};
};

} // namespace

NB_MODULE(_native, native) { // NOLINT(performance-unnecessary-value-param): the macro's own.
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  // Python may end while a module is still some program's global.
  nb::set_leak_warnings(false);
  nb::exception<Failure> error(native, "Error");
  error.attr("__module__") = "stepwell";
  native.def("version", sw_version);
  nb::class_<Device>(native, "Device").def(nb::init<const std::string &, size_t>(), Unlocked());
  nb::class_<Module>(native, "Module")
      .def(nb::init<const Device *, const std::string &,
                    const std::vector<std::pair<std::string, std::string>> &>(),
           nb::arg("device").none(), nb::arg("path"), nb::arg("parameters"), Unlocked())
      .def("functions", &Module::listFunctions)
      .def("devices", &Module::listDevices)
      .def("call", &Module::call);
}
