// The passes in order, each with the parts of the IR that it changed. A part is a function, a
// kernel or what is left of a module without those. The page compares them when it is asked to.

#ifndef STEPWELL_REPORT_PASSES_H
#define STEPWELL_REPORT_PASSES_H

#include "report/Json.h"
#include "simulator/Logs/Dumps.h"

#include "llvm/ADT/StringMap.h"

namespace stepwell::report {

class PassHistory {
public:
  /// Notes what differs from the last text of each part. `fields` go into the pass's object.
  void add(StringRef pass, ArrayRef<sim::OpText> ops, json::Object fields = {});
  void add(StringRef pass, ModuleOp module, json::Object fields = {});
  /// A step whose output is no MLIR.
  void addAssembly(StringRef title, StringRef text);

  json::Array passes;
  /// Each distinct text, compressed with zlib and in base 64. Passes name them by their numbers.
  std::vector<std::string> texts;

private:
  using Parts = llvm::MapVector<std::string, std::string, std::map<std::string, unsigned>>;

  static void split(const sim::OpText &op, Parts &parts, std::string &outline);
  int64_t store(StringRef text);

  llvm::StringMap<int64_t> latest;
  std::map<std::pair<uint64_t, uint64_t>, int64_t> numbers;
};

} // namespace stepwell::report

#endif // STEPWELL_REPORT_PASSES_H
