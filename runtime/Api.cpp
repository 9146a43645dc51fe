// The C API: its handles, and the checks on what callers pass.

#include "stepwell/runtime.h"

#include "runtime/CallerStruct.h"
#include "runtime/Context.h"
#include "runtime/ElementType.h"

#include <cstring>

using namespace stepwell;

namespace {

struct OpenDevice {
  explicit OpenDevice(std::unique_ptr<Device> opened) : device(std::move(opened)), calls(*device) {}

  std::unique_ptr<Device> device;
  CallPool calls;
};

Status require(const auto *pointer, const char *name) {
  if (pointer) [[likely]]
    return {};
  return {SW_INVALID_ARGUMENT, std::string(name) + " is NULL"};
}

/// Lets `build` fill a new handle, and hands that out only if it succeeds.
template <typename Handle, typename Build>
sw_status create(Handle **out, const char *outName, Build build) {
  return guard([&] {
           STEPWELL_TRY(require(out, outName));
           *out = nullptr;
           auto handle = std::make_unique<Handle>();
           STEPWELL_TRY(build(*handle));
           *out = handle.release();
           return Status();
         })
      .release();
}

} // namespace

// A handle declares what it was made from first, so that goes last.

struct sw_device {
  std::shared_ptr<OpenDevice> open;
};

struct sw_module {
  /// Null if the module is only described.
  std::shared_ptr<OpenDevice> open;
  std::shared_ptr<Module> module;

  /// Makes an empty module for `device`, which may be null.
  Device *begin(sw_device *device) {
    module = std::make_shared<Module>();
    open = device ? device->open : nullptr;
    return open ? open->device.get() : nullptr;
  }

  Status requireDevice() const {
    if (!open)
      return {SW_INVALID_ARGUMENT, "the module was loaded without a device, so it cannot run"};
    return {};
  }
};

struct sw_context {
  sw_module origin;
  Context context;
};

const char *sw_version() { return STEPWELL_RUNTIME_VERSION; }

const char *sw_element_type_name(sw_element_type type) {
  const ElementTypeInfo *info = findElementType(type);
  return info ? info->name : nullptr;
}

size_t sw_element_type_bits(sw_element_type type) {
  const ElementTypeInfo *info = findElementType(type);
  return info ? info->storedBits : 0;
}

//===--- Devices and buffers ------------------------------------------------------------------===//

const sw_device_info *sw_device_at(size_t index) { return deviceAt(index); }

sw_status sw_device_open(const char *name, const sw_device_options *options, sw_device **out) {
  return create(out, "out_device", [&](sw_device &handle) -> Status {
    STEPWELL_TRY(require(name, "name"));
    if (options)
      STEPWELL_TRY(checkStruct(*options, "sw_device_options"));
    sw_device_options chosen = options ? *options : sw_device_options{};
    if (chosen.threads > SW_MAX_THREADS)
      return {SW_INVALID_ARGUMENT, "cannot use " + std::to_string(chosen.threads) +
                                       " threads: the limit is " + std::to_string(SW_MAX_THREADS)};
    std::unique_ptr<Device> device;
    STEPWELL_TRY(openDevice(name, chosen, device));
    handle.open = std::make_shared<OpenDevice>(std::move(device));
    return {};
  });
}

size_t sw_device_threads(const sw_device *device) {
  return device ? device->open->device->threads() : 0;
}

void sw_device_release(sw_device *device) { delete device; }

// An `sw_buffer` is a `Block`, so a result that the runtime allocates needs no handle of its own.

sw_status sw_buffer_allocate(sw_device *device, size_t bytes, sw_buffer **out) {
  auto allocate = [&] {
    STEPWELL_TRY(require(out, "out_buffer"));
    *out = nullptr;
    STEPWELL_TRY(require(device, "device"));
    Memory memory;
    STEPWELL_TRY(device->open->device->hostAllocator().allocate(bytes, memory));
    *out = reinterpret_cast<sw_buffer *>(memory.release());
    return Status();
  };
  return guard(allocate).release();
}

void *sw_buffer_data(const sw_buffer *buffer) {
  return buffer ? reinterpret_cast<const Block *>(buffer)->data() : nullptr;
}

void sw_buffer_release(sw_buffer *buffer) {
  if (buffer)
    Block::Recycle()(reinterpret_cast<Block *>(buffer));
}

//===--- Modules ------------------------------------------------------------------------------===//

sw_status sw_module_load_file(sw_device *device, const char *path, sw_module **out) {
  return create(out, "out_module", [&](sw_module &handle) {
    STEPWELL_TRY(require(path, "path"));
    Device *target = handle.begin(device);
    return handle.module->loadFile(target, path).about(path);
  });
}

sw_status sw_module_load_memory(sw_device *device, const void *bytes, size_t size,
                                sw_module **out) {
  return create(out, "out_module", [&](sw_module &handle) {
    if (size > 0)
      STEPWELL_TRY(require(bytes, "bytes"));
    Device *target = handle.begin(device);
    return handle.module->loadBytes(target, {static_cast<const char *>(bytes), size});
  });
}

sw_status sw_module_add_parameters(sw_module *module, const char *scope, const char *path) {
  auto add = [&] {
    STEPWELL_TRY(require(module, "module"));
    STEPWELL_TRY(require(path, "path"));
    STEPWELL_TRY(module->requireDevice());
    return module->module->weights.addParameters(scope ? scope : "", path);
  };
  return guard(add).release();
}

void sw_module_release(sw_module *module) { delete module; }

const sw_function_info *sw_module_function_at(const sw_module *module, size_t index) {
  const ExportedFunction *function = module ? module->module->exported(index) : nullptr;
  return function ? &function->signature->info() : nullptr;
}

sw_status sw_module_find_function(const sw_module *module, const char *name, size_t *outIndex) {
  auto find = [&] {
    STEPWELL_TRY(require(module, "module"));
    STEPWELL_TRY(require(name, "name"));
    STEPWELL_TRY(require(outIndex, "out_index"));
    return module->module->findFunction(name, *outIndex);
  };
  return guard(find).release();
}

const sw_variant_info *sw_module_variant_at(const sw_module *module, size_t index) {
  return module ? module->module->variant(index) : nullptr;
}

//===--- Contexts and calls -------------------------------------------------------------------===//

sw_status sw_context_create(sw_module *module, sw_context **out) {
  return create(out, "out_context", [&](sw_context &context) -> Status {
    STEPWELL_TRY(require(module, "module"));
    STEPWELL_TRY(module->requireDevice());
    context.origin = *module;
    return context.context.open(*module->open->device, module->open->calls, *module->module);
  });
}

void sw_context_release(sw_context *context) { delete context; }

sw_status sw_cancellation_create(sw_cancellation **out) {
  return create(out, "out_cancellation", [](sw_cancellation &) { return Status(); });
}

void sw_cancellation_request(sw_cancellation *cancellation) {
  if (cancellation)
    cancellation->isRequested = true;
}

void sw_cancellation_release(sw_cancellation *cancellation) { delete cancellation; }

namespace {

/// Clears what a call sets, so that nothing stale is left in it, however early the call fails.
Status clearOutputs(sw_output *output, size_t count) {
  if (count > 0)
    STEPWELL_TRY(require(output, "outputs"));
  for (; count > 0; --count, output = nextStruct(output)) {
    STEPWELL_TRY(checkStruct(*output, "sw_output"));
    output->size = 0;
    output->buffer = nullptr;
  }
  return {};
}

Status applyOptions(const sw_call_options &options, CallRequest &request) {
  STEPWELL_TRY(checkStruct(options, "sw_call_options"));
  request.cancellation = options.cancellation;
  if (sw_call_statistics *statistics = options.statistics) {
    // The first header's ended before the device's time.
    size_t size = statistics->struct_size;
    if (size != offsetof(sw_call_statistics, device_nanoseconds))
      STEPWELL_TRY(checkStruct(*statistics, "sw_call_statistics"));
    std::memset(statistics, 0, size);
    statistics->struct_size = size;
    request.statistics = statistics;
  }
  return {};
}

Status call(sw_context *context, CallRequest &request, const sw_call_options *options) {
  STEPWELL_TRY(clearOutputs(request.outputs, request.outputCount));
  if (options)
    STEPWELL_TRY(applyOptions(*options, request));
  STEPWELL_TRY(require(context, "context"));
  if (request.inputCount > 0)
    STEPWELL_TRY(require(request.inputs, "inputs"));
  return context->context.call(request);
}

} // namespace

sw_status sw_call(sw_context *context, size_t function, const sw_input *inputs, size_t inputCount,
                  sw_output *outputs, size_t outputCount, const sw_call_options *options) {
  CallRequest request{function, inputs, inputCount, outputs, outputCount};
  return guard([&] { return call(context, request, options); }).release();
}
