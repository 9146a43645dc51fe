// `stepwell-faulty compile|bisect FILE --fault=SEED`: the same fault is planted for both commands,
// so that machine code can tell whether it matters.

#include "compiler/Compilation.h"
#include "simulator/Bisect/Steps.h"
#include "test/bisect/PlantFault.h"
#include "tools/BisectCommand.h"
#include "tools/Commands.h"
#include "tools/Error.h"
#include "tools/Flags.h"
#include "tools/InputFile.h"
#include "tools/OutputFile.h"

namespace stepwell::tools {

constexpr Flag kFaultFlag{"--fault", "SEED", "Plant the fault that SEED draws"};

static sim::BisectRequest makeFaultyRequest(const Arguments &arguments) {
  sim::BisectRequest request;
  if (std::optional<int64_t> seed = arguments.integer(kFaultFlag, 0, INT64_MAX))
    request.editPasses = std::bind_front(insertFault, *seed);
  return request;
}

static bool compileWithFault(const Tool &, const Arguments &arguments) {
  InputFile::Contents source = InputFile::open(singleFile(arguments)).mapToEnd();
  sim::BisectRequest request = makeFaultyRequest(arguments);
  request.files = {{singleFile(arguments), source.bytes}};
  MLIRContext context;
  prepareContext(context);
  CompileResult result = sim::compileInSteps(request, context).result;
  if (!result.succeeded)
    throw Error("the fault stops the compile");
  OutputFile output(arguments.last(kOutputFileFlag).value_or("-"));
  output.write(result.output);
  output.commit();
  return true;
}

} // namespace stepwell::tools

int main(int argc, char **argv) {
  using namespace stepwell::tools;
  Command compile = compileCommand();
  compile.flags = {&kOutputFileFlag, &kFaultFlag};
  compile.run = compileWithFault;
  Command bisect = bisectCommand();
  bisect.flags.push_back(&kFaultFlag);
  bisect.run = [](const Tool &, const Arguments &arguments) {
    return runBisect(arguments, makeFaultyRequest(arguments));
  };
  return runTool({.name = "stepwell-faulty",
                  .summary = "Stepwell with a pass that plants a fault.",
                  .commands = {compile, bisect},
                  .compiler = &kCompilerHooks},
                 argc, argv);
}
