// The commands. Each has a file of its own.

#ifndef STEPWELL_TOOLS_COMMANDS_H
#define STEPWELL_TOOLS_COMMANDS_H

#include "compiler/Compiler.h"
#include "tools/Tool.h"

#include <map>

namespace stepwell::tools {

Command runCommand();
Command checkCommand();
Command benchCommand();
Command devicesCommand();

/// These need the compiler, so only `stepwell` links them.
Command compileCommand();
Command bisectCommand();
Command explainCommand();
Command tuneCommand();
Command targetsCommand();
Module interpret(InputFile::Contents source, const std::string &sourceName,
                 const Arguments &arguments);
/// Empty unless `source` is an ONNX model.
std::map<std::string, int64_t> readPinnedSizes(const Arguments &arguments, std::string_view source);
/// The file of `--tuning`. Empty without that flag.
Tuning readTuning(const Arguments &arguments);
Tuning readTuningFile(const std::string &path);
CompileOptions readCompileOptions(const Arguments &arguments, std::string_view source);
bool isDesign(std::string_view source);
extern const CompilerHooks kCompilerHooks;

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_COMMANDS_H
