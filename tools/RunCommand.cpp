// `run`: calls one function once.

#include "tools/Commands.h"
#include "tools/Console.h"
#include "tools/Flags.h"
#include "tools/Loading.h"
#include "tools/Results.h"

namespace stepwell::tools {
namespace {

bool run(const Tool &tool, const Arguments &arguments) {
  std::string path = singleFile(arguments);
  Device device = openDevice(arguments);
  LoadedModule loaded = loadFile(tool, arguments, device, path);
  refuseDimsUnlessPinned(arguments, loaded.areDimsPinned);
  const Module &module = loaded.module;
  Callable function = findFunction(arguments, module);

  std::vector<Value> inputs;
  for (const std::optional<Value> &input :
       readInputs(function.info(), listInputs(arguments, function.info()),
                  module->hasOptionalInputs() ? MissingInputs::Zeros : MissingInputs::Refuse,
                  allocatorOf(device)))
    inputs.push_back(*input);
  ResultHandler handler(arguments, function.info(), allocatorOf(device));

  TextSink sink = handler.takesStandardOutput() ? printAside : print;
  sink(std::string("EXEC @") + function.info().name + "\n");
  std::vector<Value> results = function.call(inputs).results;
  std::string why = module->whyResultsAreUnknown();
  if (why.empty())
    return handler.handle(results, sink);
  handler.handleUnknown(why);
  return true;
}

} // namespace

Command runCommand() {
  return {.name = "run",
          .usage = "FILE [--function=F] [--input=V]... [FLAG]...",
          .summary = "Call a function, and print, write or compare its results",
          .details =
              "A value V is one of:\n"
              "  2x2xf32=1,2,3,4   every element, row by row\n"
              "  2x2xf32=1.5       one element, repeated\n"
              "  2x2xf32           zeros\n"
              "  5                 a scalar\n"
              "  2x2xf32=@a.bin    raw bytes; +a.bin goes on from the last read\n"
              "  @a.npy            the first array; +a.npy is the next and *a.npy all the rest\n"
              "  @a.npz, @a.pb     all the arrays, by their names; a tensor of ONNX's\n",
          .flags = withCallingFlags(withSimulatorFlags({&kDimFlag, &kGridFlag, &kBlockFlag})),
          .examples = {"FILE --input=2x3xf32=1,2,3,4,5,6 --input=3x2xf32=0.5",
                       "FILE --function=matmul --input=@a.npy --input=@b.npy --output=@c.npy",
                       "FILE --input=@a.npy --input=@b.npy --expected_output=@c.npy"},
          .run = run};
}

} // namespace stepwell::tools
