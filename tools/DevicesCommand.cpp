// `devices`: lists what this machine can run.

#include "stepwell/runtime.h"
#include "tools/Commands.h"
#include "tools/Console.h"
#include "tools/Help.h"
#include "tools/Loading.h"

namespace stepwell::tools {
namespace {

bool devices(const Tool &tool, const Arguments &) {
  Rows rows;
  while (const sw_device_info *device = sw_device_at(rows.size()))
    rows.emplace_back(device->name, device->description);
  if (tool.compiler) {
    rows.emplace_back(kSimulatorDevice,
                      "The simulator, which runs a GPU's threads, or an NPU's cores and DMAs");
    rows.emplace_back(kReferenceDevice,
                      "The interpreter, which runs a program as written, and checks it");
  }
  print(formatColumns(rows));
  return true;
}

} // namespace

Command devicesCommand() {
  return {.name = "devices",
          .summary = "List the values of --device that this machine has",
          .examples = {""},
          .run = devices};
}

} // namespace stepwell::tools
