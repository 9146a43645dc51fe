// The `stepwell` command.

#include "tools/Commands.h"

int main(int argc, char **argv) {
  using namespace stepwell::tools;
  return runTool(
      {.name = "stepwell",
       .summary = "Compiles tensor programs and runs them.",
       .commands = {compileCommand(), runCommand(), checkCommand(), benchCommand(), bisectCommand(),
                    explainCommand(), tuneCommand(), devicesCommand(), targetsCommand()},
       .compiler = &kCompilerHooks},
      argc, argv);
}
