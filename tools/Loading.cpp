// Opens devices, and loads programs and modules.

#include "tools/Loading.h"

#include "runtime/Driver.h"
#include "runtime/ModuleFile.h"
#include "tools/Error.h"
#include "tools/Flags.h"
#include "tools/InputFile.h"
#include "tools/Stopwatch.h"

#include <algorithm>
#include <sstream>

namespace stepwell::tools {
namespace {

/// `--target` cannot change a module, so it must agree with the variant that is going to run.
void checkTargets(const Arguments &arguments, const Module &module, const std::string &name) {
  std::vector<std::string> targets = arguments.all(kTargetFlag);
  std::string loaded = module->target();
  auto agrees = [&](const std::string &t) { return loaded == t || loaded.starts_with(t + ":"); };
  if (!targets.empty() && std::ranges::none_of(targets, agrees))
    throw Error(quote(name) + " is already compiled and runs as " + loaded + ", not as " +
                join(targets) + "; leave out --target, or give the program");
}

/// Its targets, and the driver that runs them.
struct GpuFamily {
  std::string_view name;
  std::string_view driver;
};
constexpr GpuFamily kGpuFamilies[] = {{"vulkan", "vulkan"}, {"cuda", "cuda"}, {"amdgpu", "hip"}};

/// Such as "cpu" for "cpu:aarch64", and "vulkan" for "vulkan+int64".
std::string familyOf(const std::string &target) {
  return target.substr(0, target.find_first_of(":+"));
}

std::string_view driverOf(const std::string &target) {
  if (familyOf(target) == "npu")
    return kSimulatorDevice;
  const auto *family = std::ranges::find(kGpuFamilies, familyOf(target), &GpuFamily::name);
  return family == std::end(kGpuFamilies) ? "cpu" : family->driver;
}

/// Makes the targets of `family` that name no chip stand for its device `index`.
void aimAtDevice(std::vector<std::string> &targets, std::string_view family, size_t index) {
  if (targets.empty())
    targets.emplace_back(family);
  for (std::string &target : targets)
    if (index > 0 && target.substr(0, target.find('+')) == family)
      target.insert(family.size(), ":" + std::to_string(index));
}

void checkSimulatorFlags(const Arguments &arguments, bool isDesign, bool isNpu) {
  for (const Flag *flag : {&kStatsFlag, &kGridFlag, &kBlockFlag})
    if (arguments.last(*flag) && !isNpu && arguments.last(kDeviceFlag) != kSimulatorDevice)
      throw Error(std::string(flag->name) + " is for the simulator, so it needs --device=sim");
  for (const Flag *flag : {&kGridFlag, &kBlockFlag})
    if (arguments.last(*flag) && isNpu)
      throw Error(std::string(flag->name) + " is for a GPU's kernel, not for the NPU");
  for (const Flag *flag : kNpuFlags)
    if (arguments.last(*flag) && !(flag == &kKernelsFlag ? isDesign : isNpu))
      throw Error(std::string(flag->name) + " is for the NPU simulator, so it needs an " +
                  (flag == &kKernelsFlag ? "'aie.device'" : "'aie.device' or --target=npu:CHIP"));
}

Module loadDesign(const Tool &tool, const Arguments &arguments, const std::string &name,
                  InputFile::Contents source) {
  if (arguments.last(kDeviceFlag).value_or("sim") != kSimulatorDevice ||
      (arguments.last(kTargetFlag) && !targetsNpu(arguments)))
    throw Error(quote(name) + " is a design for the NPU, which only --device=sim runs; leave out " +
                "--device and --target");
  return tool.compiler->interpret(std::move(source), name, arguments);
}

Module loadInterpreted(const Tool &tool, Arguments arguments, const std::string &name,
                       InputFile::Contents source, bool isModule) {
  std::string device = *chooseDevice(arguments);
  arguments.replace(kDeviceFlag, {device});
  std::string flag = "--device=" + device;
  if (!tool.compiler)
    throw Error(flag + " runs programs, not modules, and only 'stepwell' has it");
  if (isModule)
    throw Error(quote(name) + " is a compiled module, but " + flag + " runs programs");
  if (device == kReferenceDevice && arguments.last(kTargetFlag))
    throw Error(flag + " runs the program as written, and takes no --target");
  return tool.compiler->interpret(std::move(source), name, withImpliedTarget(std::move(arguments)));
}

/// `load` takes a device, or null to describe the module. That reads all of it once more, so the
/// default device is tried first.
template <typename Load>
Module loadOnItsDevice(const Arguments &arguments, Device &device, Load load) {
  if (chooseDevice(arguments))
    return load(device);
  try {
    return load(device);
  } catch (const Error &) {
    std::vector<std::string> kinds = load(nullptr)->deviceKinds();
    if (kinds.empty() || std::ranges::count(kinds, "cpu") > 0)
      throw;
    // The first of its kinds that this machine has.
    for (size_t i = 0;; ++i) {
      try {
        device = openDevice(kinds[i], 0);
        break;
      } catch (const Error &) {
        if (i + 1 == kinds.size())
          throw;
      }
    }
    return load(device);
  }
}

template <typename Load>
Module loadOnNpu(const Tool &tool, const Arguments &arguments, Device &device, Load load) {
  return tool.compiler->simulateNpu(arguments, [&] {
    device = openDevice(std::string(kNpuDevice),
                        arguments.integer(kThreadsFlag, 1, SW_MAX_THREADS).value_or(0));
    return load(device);
  });
}

LoadedModule loadOrCompile(const Tool &tool, const Arguments &arguments, Device &device,
                           const std::string &path) {
  constexpr size_t kEnoughForMagic = 64;
  InputFile file = InputFile::open(path);
  if (file.peek(1).empty())
    throw Error(quote(file.name()) + " is empty");

  bool isModule = looksLikeModule(file.peek(kEnoughForMagic));
  InputFile::Contents source = isModule || !tool.compiler ? InputFile::Contents() : file.mapToEnd();
  bool isDesign = tool.compiler && tool.compiler->isDesign(source.bytes);
  bool needsNpu = tool.compiler && chooseDevice(arguments) == kSimulatorDevice &&
                  (isModule || targetsNpu(arguments));
  checkSimulatorFlags(arguments, isDesign, isDesign || needsNpu);
  if (arguments.last(kTuningFlag) &&
      (isModule || isDesign || chooseDevice(arguments) == kReferenceDevice))
    throw Error("--tuning changes how a program is compiled, but " + quote(file.name()) +
                (isModule ? " is compiled already" : " runs as it is written"));
  if (isDesign)
    return {loadDesign(tool, arguments, file.name(), source)};
  bool isModel = tool.compiler && tool.compiler->isModel(source.bytes);
  if (isInterpreted(arguments) && !needsNpu)
    return {loadInterpreted(tool, arguments, file.name(), source, isModule), 0, isModel};
  if (isModule) {
    // The runtime maps a file's constants. A stream can be read only once, so it is copied.
    bool isFile = path != "-" && file.remaining();
    std::string bytes =
        isFile ? "" : withContext(quote(file.name()), [&] { return file.readToEnd(); });
    auto load = [&](const Device &tried) {
      return isFile
                 ? loadModuleFile(tried, path)
                 : withContext(quote(file.name()), [&] { return loadModuleBytes(tried, bytes); });
    };
    if (needsNpu && std::ranges::count(load(nullptr)->deviceKinds(), kNpuDevice) == 0)
      return {loadInterpreted(tool, arguments, file.name(), source, isModule)};
    Module module = needsNpu ? loadOnNpu(tool, arguments, device, load)
                             : loadOnItsDevice(arguments, device, load);
    checkTargets(arguments, module, file.name());
    return {module};
  }

  if (!tool.compiler)
    throw Error(quote(file.name()) + " is not a module; if it is a program, compile it first, " +
                "with 'stepwell compile FILE -o OUT.swm'");
  LoadedModule loaded = {.areDimsPinned = isModel};
  auto loadWith = [&](const auto &load) {
    loaded.module = needsNpu ? loadOnNpu(tool, arguments, device, load) : load(device);
  };
  Stopwatch stopwatch;
  std::optional<std::string> bytes = tool.compiler->compile(
      source.bytes, file.name(), withImpliedTarget(arguments), [&](const std::string &cached) {
        loadWith([&](const Device &chosen) { return loadModuleFile(chosen, cached); });
      });
  if (bytes) {
    loaded.compileMilliseconds = stopwatch.milliseconds();
    loadWith([&](const Device &chosen) {
      return withContext(quote(file.name()), [&] { return loadModuleBytes(chosen, *bytes); });
    });
  }
  return loaded;
}

} // namespace

std::optional<std::string> chooseDevice(const Arguments &arguments) {
  if (std::optional<std::string> given = arguments.last(kDeviceFlag))
    return given;
  std::vector<std::string> targets = arguments.all(kTargetFlag);
  if (targets.empty())
    return std::nullopt;
  if (std::ranges::count(targets, "cpu", driverOf) > 0)
    return "cpu";
  std::string driver(driverOf(targets.front()));
  if (std::ranges::count(targets, driver, driverOf) < std::ssize(targets))
    throw Error("the targets " + join(targets) + " are for different devices; give --device");
  if (driver == kSimulatorDevice && targets.size() > 1)
    throw Error("the simulator runs one NPU, but the targets are " + join(targets));
  // "amdgpu:1" is compiled for the device "hip://1".
  std::string chip = targets.front().substr(0, targets.front().find('+'));
  std::string numbered = driver + "://" + chip.substr(chip.find(':') + 1);
  return parseDeviceName(numbered, driver) ? numbered : driver;
}

bool isInterpreted(const Arguments &arguments) {
  std::optional<std::string> device = arguments.last(kDeviceFlag);
  return device ? device == kReferenceDevice || device == kSimulatorDevice : targetsNpu(arguments);
}

bool targetsNpu(const Arguments &arguments) {
  std::vector<std::string> targets = arguments.all(kTargetFlag);
  return targets.size() == 1 && familyOf(targets.front()) == "npu";
}

Arguments withImpliedTarget(Arguments arguments) {
  std::string device = arguments.last(kDeviceFlag).value_or("");
  std::vector<std::string> targets = arguments.all(kTargetFlag);
  if (device == kSimulatorDevice) {
    if (targets.empty())
      targets = {"vulkan:baseline"};
    if (targets.size() > 1 || familyOf(targets.front()) == "cpu")
      throw Error(
          "--device=sim simulates one GPU or NPU, such as --target=vulkan:baseline, but got " +
          join(targets));
  }
  for (auto [family, driver] : kGpuFamilies)
    if (std::optional<size_t> index = parseDeviceName(device, driver))
      aimAtDevice(targets, family, *index);
  arguments.replace(kTargetFlag, std::move(targets));
  return arguments;
}

Device openDevice(const Arguments &arguments) {
  std::string name = chooseDevice(arguments).value_or("cpu");
  int64_t threads = arguments.integer(kThreadsFlag, 1, SW_MAX_THREADS).value_or(0);
  // These are IREE's names for the CPU.
  if (name == "local-sync" && threads > 1)
    throw Error("--device=local-sync is one thread, but --threads is " + std::to_string(threads));
  // The interpreter is one thread too, and takes only memory from the device.
  if (name == "local-sync" || isInterpreted(arguments))
    return openDevice("cpu", 1);
  return openDevice(name == "local-task" ? "cpu" : name, threads);
}

LoadedModule loadFile(const Tool &tool, const Arguments &arguments, Device &device,
                      const std::string &path) {
  LoadedModule loaded = loadOrCompile(tool, arguments, device, path);
  for (const auto &[scope, file] : parameterFiles(arguments))
    loaded.module->addParameters(scope, file);
  return loaded;
}

Callable findFunction(const Arguments &arguments, const Module &module) {
  std::optional<std::string> name = arguments.last(kFunctionFlag);
  if (name && name->starts_with('@'))
    name->erase(0, 1);
  return Callable(module, name);
}

std::vector<std::string> listInputs(const Arguments &arguments, const sw_function_info &function) {
  const std::string prefix = "push_constant_";
  std::vector<std::string> inputs = arguments.all(kInputFlag);
  std::istringstream words(arguments.last(kPushConstantsFlag).value_or(""));
  size_t given = 0;
  for (std::string word; std::getline(words, word, ',');) {
    if (word.empty())
      throw Error("--push_constants has an empty value");
    inputs.push_back((prefix + std::to_string(given++)).append("=").append(word));
  }
  size_t wanted = std::ranges::count_if(std::span(function.arguments, function.argument_count),
                                        [&](const sw_value_info *argument) {
                                          return std::string(argument->name).starts_with(prefix);
                                        });
  if (given != wanted)
    throw Error(std::string("@") + function.name + " takes " + counted(wanted, "push constant") +
                ", but --push_constants gives " + std::to_string(given));
  return inputs;
}

} // namespace stepwell::tools
