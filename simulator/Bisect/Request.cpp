// Tells a program from logs.

#include "simulator/Bisect/Request.h"

#include "compiler/Compilation.h"
#include "simulator/Bisect/OwnPipeline.h"
#include "simulator/Logs/Logs.h"

#include "llvm/Support/JSON.h"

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

std::string quoteJson(std::string_view text) {
  std::string quoted;
  llvm::raw_string_ostream(quoted) << llvm::json::Value(
      llvm::json::isUTF8(text) ? std::string(text) : llvm::json::fixUTF8(text));
  return quoted;
}

} // namespace stepwell::sim
