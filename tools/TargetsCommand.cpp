// `targets`: lists what the compiler can compile for.

#include "compiler/Compiler.h"
#include "tools/Commands.h"
#include "tools/Console.h"
#include "tools/Help.h"

namespace stepwell::tools {
namespace {

bool targets(const Tool &, const Arguments &) {
  Rows rows;
  for (const TargetSummary &target : listTargets())
    rows.emplace_back(target.name, target.description);
  print(formatColumns(rows));
  return true;
}

} // namespace

Command targetsCommand() {
  return {.name = "targets",
          .summary = "List the values of --target",
          .examples = {""},
          .run = targets};
}

} // namespace stepwell::tools
