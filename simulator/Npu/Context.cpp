#include "simulator/Npu/Context.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace stepwell::sim::npu {

void Context::warn(const std::string &message) {
  if (!llvm::is_contained(warnings, message))
    warnings.push_back(message);
}

void Context::clear() { *this = {.settings = settings, .kernels = kernels}; }

std::string Counters::toJson() const {
  std::string text = llvm::formatv(
      R"({{"cycles": {0}, "microseconds": {1:f3}, "cores_used": {2}, "macs": {3:f0}, )"
      R"("mac_utilization": {4:f6}, "host_bytes": {5}, "tiles": [)",
      cycles, microseconds, coresUsed, macs, coreCycles > 0 ? macCycles / coreCycles : 0.0,
      hostBytes);
  for (const auto &[place, tile] : tiles)
    text += llvm::formatv(
        R"({0}{{"column": {1}, "row": {2}, "core_busy_cycles": {3}, "core_stall_cycles": {4}, )"
        R"("dma_lock_stall_cycles": {5}, "dma_stream_stall_cycles": {6}})",
        place == tiles.begin()->first ? "" : ", ", place.first, place.second, tile.coreBusy,
        tile.coreStalls, tile.dmaLockStalls, tile.dmaStreamStalls);
  return text + "]}";
}

std::string Trace::toJson() const {
  std::string text;
  llvm::raw_string_ostream out(text);
  auto quote = [](const std::string &name) {
    return llvm::json::Value(llvm::json::isUTF8(name) ? name : llvm::json::fixUTF8(name));
  };
  // Viewers sort by these numbers.
  std::map<Place, size_t> processes;
  std::map<std::pair<Place, std::string>, size_t> threads;
  for (const Span &span : spans) {
    processes[span.place];
    threads[{span.place, span.lane}];
  }
  llvm::ListSeparator comma(",\n");
  out << R"({"displayTimeUnit": "ns", "traceEvents": [)" << '\n';
  size_t count = 0;
  for (auto &[place, number] : processes) {
    number = ++count;
    out << comma << R"({"ph": "M", "name": "process_name", "pid": )" << number
        << R"(, "args": {"name": ")"
        << (place.first < 0 ? "controller"
                            : llvm::formatv("tile ({0}, {1})", place.first, place.second).str())
        << "\"}}";
  }
  for (auto &[lane, number] : threads) {
    number = ++count;
    out << comma << R"({"ph": "M", "name": "thread_name", "pid": )" << processes[lane.first]
        << R"(, "tid": )" << number << R"(, "args": {"name": )" << quote(lane.second) << "}}";
  }
  // Both ends are rounded to nanoseconds, as a viewer would, so that neighbours never overlap.
  auto round = [](double microseconds) { return std::round(microseconds * 1000) / 1000; };
  for (const Span &span : spans) {
    double start = round(span.startMicroseconds);
    double end = round(span.startMicroseconds + span.microseconds);
    out << comma << R"({"ph": "X", "name": )" << quote(span.name) << R"(, "pid": )"
        << processes[span.place] << R"(, "tid": )" << threads[{span.place, span.lane}]
        << llvm::formatv(R"(, "ts": {0:f3}, "dur": {1:f3}})", start, end - start);
  }
  out << "\n]}";
  return text;
}

} // namespace stepwell::sim::npu
