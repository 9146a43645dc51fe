// Tells a program from logs.

#include "simulator/Bisect/Request.h"

#include "compiler/Compilation.h"
#include "simulator/Bisect/OwnPipeline.h"
#include "simulator/Logs/Logs.h"

namespace stepwell::sim {

BisectResult bisect(const BisectRequest &request) {
  MLIRContext context;
  prepareContext(context);
  if (!request.isFolder && request.files.size() == 1 && !looksLikeLog(request.files.front().bytes))
    return bisectProgram(request, context);

  std::vector<SourceFile> files = request.files;
  if (request.isFolder)
    sortDumps(files);
  Bisection bisection(request);
  addLogs(files, context, bisection);
  return bisection.finish();
}

} // namespace stepwell::sim
