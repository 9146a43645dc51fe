// The `stepwell-run` command, which needs neither the compiler nor LLVM.

#include "tools/Commands.h"

int main(int argc, char **argv) {
  using namespace stepwell::tools;
  return runTool({.name = "stepwell-run",
                  .summary = "Runs compiled modules.",
                  .commands = {runCommand(), checkCommand(), benchCommand(), devicesCommand()},
                  .defaultCommand = "run"},
                 argc, argv);
}
