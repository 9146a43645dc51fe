// `compile`, and the hooks through which the other commands compile.

#include "compiler/Compiler.h"
#include "runtime/ModuleFile.h"
#include "tools/Commands.h"
#include "tools/Console.h"
#include "tools/Flags.h"
#include "tools/InputFile.h"
#include "tools/ModuleCache.h"
#include "tools/NpuDevice.h"
#include "tools/OutputFile.h"
#include "tools/Progress.h"

namespace stepwell::tools {
namespace {

/// The compiler takes an empty option for one that was not given.
std::string optionValue(const Arguments &arguments, const Flag &flag) {
  std::optional<std::string> value = arguments.last(flag);
  if (value == "")
    throw Error(std::string(flag.name) + " needs a value");
  return value.value_or("");
}

CompileResult compileOrThrow(std::string_view source, const std::string &sourceName,
                             const Arguments &arguments) {
  CompileOptions options = readCompileOptions(arguments, source);
  std::optional<Progress> progress;
  // MLIR's flags print to the terminal too.
  if (arguments.all(kMlirFlags).empty())
    options.onStep = std::bind_front(&Progress::setStep, &progress.emplace());
  CompileResult result = stepwell::compile(source, sourceName, options);
  progress.reset();
  if (!result.succeeded)
    throw Diagnostics(result.diagnostics);
  printAside(result.diagnostics);
  return result;
}

void configure(const Arguments &arguments) {
  std::string error = applyMlirFlags(arguments.all(kMlirFlags));
  if (!error.empty())
    throw Error(error.substr(0, error.find_last_not_of('\n') + 1));
}

std::optional<std::string> compileToModule(std::string_view source, const std::string &sourceName,
                                           const Arguments &arguments,
                                           const std::function<void(const std::string &)> &reuse) {
  std::optional<ModuleCache> cache =
      arguments.all(kMlirFlags).empty() ? ModuleCache::open() : std::nullopt;
  std::string key =
      cache ? fingerprint(source, sourceName, readCompileOptions(arguments, source)) : "";
  if (!cache || key.empty())
    return compileOrThrow(source, sourceName, arguments).output;
  if (std::optional<std::string> path = cache->find(key)) {
    try {
      reuse(*path);
      return std::nullopt;
    } catch (const Error &) { // NOLINT(bugprone-empty-catch): it is damaged or gone, so replace it.
    }
  }
  CompileResult result = compileOrThrow(source, sourceName, arguments);
  // A hit would lose the notes.
  if (result.diagnostics.empty())
    cache->store(key, result.output);
  return std::move(result.output);
}

std::string compileThroughCache(std::string_view source, const std::string &sourceName,
                                const Arguments &arguments) {
  if (arguments.last(kCompileToFlag) || arguments.last(kEmitFlag))
    throw Error("--cache keeps only modules, so it cannot go with --compile-to or --emit");
  std::string kept;
  std::optional<std::string> fresh =
      compileToModule(source, sourceName, arguments, [&](const std::string &path) {
        loadModuleFile(nullptr, path);
        kept = InputFile::open(path).readToEnd();
      });
  return std::move(fresh ? *fresh : kept);
}

std::string describeNeeds(const std::vector<CompiledVariant> &variants) {
  std::string text;
  for (const CompiledVariant &variant : variants) {
    bool isGpu = !variant.target.starts_with("cpu") && !variant.target.starts_with("npu");
    std::string features = isGpu ? "GPU features " : "CPU features ";
    text += variant.target + " needs ";
    if (variant.features.empty())
      text += "no " + features + "beyond " + (isGpu ? "Vulkan 1.1" : "its architecture's baseline");
    else
      text += "the " + features + join(variant.features);
    text += "\n";
  }
  return text;
}

bool compileFile(const Tool &, const Arguments &arguments) {
  std::string path = singleFile(arguments);
  std::string destination = optionValue(arguments, kOutputFileFlag);
  if (replacesFile(destination, path))
    throw Error("-o names the program itself, " + quote(path) + ", which would be lost");

  InputFile input = InputFile::open(path);
  InputFile::Contents source = input.mapToEnd();
  if (looksLikeModule(source.bytes))
    throw Error(quote(input.name()) + " is already a compiled module, not a program");
  refuseDimsUnlessPinned(arguments, isOnnxModel(source.bytes));
  CompileResult result =
      arguments.isOn(kCacheFlag)
          ? CompileResult{.output = compileThroughCache(source.bytes, input.name(), arguments)}
          : compileOrThrow(source.bytes, input.name(), arguments);

  bool isBinary = result.output.find('\0') != std::string::npos;
  if (destination.empty() && isBinary)
    throw Error("the output is binary, so it needs a file: add -o OUT");
  OutputFile output(destination.empty() ? "-" : destination);
  if (isBinary)
    output.refuseTerminal();
  output.write(result.output);
  output.flush();
  (isStandardOutput(output.name()) ? printAside : print)(describeNeeds(result.variants));
  output.commit();
  return true;
}

} // namespace

std::map<std::string, int64_t> readPinnedSizes(const Arguments &arguments,
                                               std::string_view source) {
  std::map<std::string, int64_t> pinned;
  if (!isOnnxModel(source))
    return pinned;
  for (const std::string &dim : arguments.all(kDimFlag)) {
    auto [name, size] = parseDim(dim);
    pinned[name] = size;
  }
  return pinned;
}

Tuning readTuningFile(const std::string &path) {
  std::string text = InputFile::open(path).readToEnd();
  try {
    return parseTuning(text);
  } catch (const std::runtime_error &error) {
    throw Error(quote(path) + ": " + error.what());
  }
}

Tuning readTuning(const Arguments &arguments) {
  // It may be a pipe, and a command asks more than once.
  static std::map<std::string, Tuning> known;
  Tuning all;
  for (const std::string &path : arguments.all(kTuningFlag)) {
    if (!known.contains(path))
      known.emplace(path, readTuningFile(path));
    for (const auto &[key, entry] : known[path])
      all[key] = entry;
  }
  return all;
}

CompileOptions readCompileOptions(const Arguments &arguments, std::string_view source) {
  return {.targets = arguments.all(kTargetFlag),
          .from = optionValue(arguments, kCompileFromFlag),
          .to = optionValue(arguments, kCompileToFlag),
          .emit = optionValue(arguments, kEmitFlag),
          .pinned = readPinnedSizes(arguments, source),
          .tuning = readTuning(arguments)};
}

const CompilerHooks kCompilerHooks = {.configure = configure,
                                      .compile = compileToModule,
                                      .isModel = isOnnxModel,
                                      .isDesign = isDesign,
                                      .interpret = interpret,
                                      .simulateNpu = simulateNpu,
                                      .version = backendVersion};

Command compileCommand() {
  return {.name = "compile",
          .usage = "FILE [--target=T]... [FLAG]... -o OUT",
          .summary = "Compile a program to a module",
          .details = "The phases are input, flow, stream, codegen and hal. Without -o, MLIR and\n"
                     "other text goes to standard output.\n",
          .flags = {&kOutputFileFlag, &kTargetFlag, &kCompileToFlag, &kCompileFromFlag, &kEmitFlag,
                    &kDimFlag, &kTuningFlag, &kCacheFlag, &kMlirFlags},
          .examples = {"FILE -o model.swm",
                       "FILE --target=cpu:x86-64-v3 --target=cpu:aarch64 -o model.swm",
                       "FILE --compile-to=flow", "FILE --emit=asm -o model.s"},
          .run = compileFile};
}

} // namespace stepwell::tools
