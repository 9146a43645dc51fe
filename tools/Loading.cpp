// Opens devices, and loads programs and modules.

#include "tools/Loading.h"

#include "runtime/ModuleFile.h"
#include "tools/Error.h"
#include "tools/Flags.h"
#include "tools/InputFile.h"
#include "tools/Stopwatch.h"

#include <algorithm>

namespace stepwell::tools {
namespace {

/// `--target` cannot change a module, so it must agree with the variant that is going to run.
void checkTargets(const Arguments &arguments, const Module &module, const std::string &name) {
  std::vector<std::string> targets = arguments.all(kTargetFlag);
  for (size_t i = 0; const sw_variant_info *variant = sw_module_variant_at(module.get(), i); ++i) {
    std::string loaded = variant->target;
    auto agrees = [&](const std::string &t) { return loaded == t || loaded.starts_with(t + ":"); };
    if (variant->is_loaded && !targets.empty() && std::ranges::none_of(targets, agrees))
      throw Error(quote(name) + " is already compiled and runs as " + loaded + ", not as " +
                  join(targets) + "; leave out --target, or give the program");
  }
}

} // namespace

Device openDevice(const Arguments &arguments) {
  std::string name = arguments.last(kDeviceFlag).value_or("cpu");
  int64_t threads = arguments.integer(kThreadsFlag, 1, SW_MAX_THREADS).value_or(0);
  // These are IREE's names for the CPU.
  if (name == "local-sync" && threads > 1)
    throw Error("--device=local-sync is one thread, but --threads is " + std::to_string(threads));
  if (name == "local-sync")
    return openDevice("cpu", 1);
  return openDevice(name == "local-task" ? "cpu" : name, threads);
}

LoadedModule loadFile(const Tool &tool, const Arguments &arguments, const Device &device,
                      const std::string &path) {
  constexpr size_t kEnoughForMagic = 64;
  InputFile file = InputFile::open(path);
  if (file.peek(1).empty())
    throw Error(quote(file.name()) + " is empty");

  if (looksLikeModule(file.peek(kEnoughForMagic))) {
    // The runtime maps a file's constants. A stream can be read only once, so it is copied.
    Module module = path != "-" && file.remaining()
                        ? loadModuleFile(device, path)
                        : withContext(quote(file.name()),
                                      [&] { return loadModuleBytes(device, file.readToEnd()); });
    checkTargets(arguments, module, file.name());
    return {module};
  }

  if (!tool.compiler)
    throw Error(quote(file.name()) + " is not a module; if it is a program, compile it first, " +
                "with 'stepwell compile FILE -o OUT.swm'");
  std::string source = file.readToEnd();
  Stopwatch stopwatch;
  std::string bytes = tool.compiler->compile(source, file.name(), arguments);
  double milliseconds = stopwatch.milliseconds();
  source = std::string();
  return {withContext(quote(file.name()), [&] { return loadModuleBytes(device, bytes); }),
          milliseconds};
}

Callable findFunction(const Arguments &arguments, const Module &module) {
  std::optional<std::string> name = arguments.last(kFunctionFlag);
  if (name && name->starts_with('@'))
    name->erase(0, 1);
  return Callable(module, name);
}

} // namespace stepwell::tools
