// `compile`, and the hooks through which the other commands compile.

#include "compiler/Compiler.h"
#include "runtime/ModuleFile.h"
#include "tools/Commands.h"
#include "tools/Console.h"
#include "tools/Flags.h"
#include "tools/InputFile.h"
#include "tools/NpuDevice.h"
#include "tools/OutputFile.h"

namespace stepwell::tools {
namespace {

/// The compiler takes an empty option for one that was not given.
std::string optionValue(const Arguments &arguments, const Flag &flag) {
  std::optional<std::string> value = arguments.last(flag);
  if (value == "")
    throw Error(std::string(flag.name) + " needs a value");
  return value.value_or("");
}

CompileOptions readOptions(const Arguments &arguments, std::string_view source) {
  return {.targets = arguments.all(kTargetFlag),
          .from = optionValue(arguments, kCompileFromFlag),
          .to = optionValue(arguments, kCompileToFlag),
          .emit = optionValue(arguments, kEmitFlag),
          .pinned = readPinnedSizes(arguments, source)};
}

CompileResult compileOrThrow(std::string_view source, const std::string &sourceName,
                             const CompileOptions &options) {
  CompileResult result = stepwell::compile(source, sourceName, options);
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

std::string compileToModule(std::string_view source, const std::string &sourceName,
                            const Arguments &arguments) {
  return compileOrThrow(source, sourceName, readOptions(arguments, source)).output;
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
      compileOrThrow(source.bytes, input.name(), readOptions(arguments, source.bytes));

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
  if (isOnnxModel(source))
    for (const std::string &dim : arguments.all(kDimFlag))
      pinned.insert_or_assign(parseDim(dim).first, parseDim(dim).second);
  return pinned;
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
                    &kDimFlag, &kMlirFlags},
          .examples = {"FILE -o model.swm",
                       "FILE --target=cpu:x86-64-v3 --target=cpu:aarch64 -o model.swm",
                       "FILE --compile-to=flow", "FILE --emit=asm -o model.s"},
          .run = compileFile};
}

} // namespace stepwell::tools
