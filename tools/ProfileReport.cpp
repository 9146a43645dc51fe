#include "tools/ProfileReport.h"

#include "tools/Error.h"
#include "tools/Help.h"
#include "tools/Text.h"

#include <algorithm>

namespace stepwell::tools {

namespace {

struct Row : KernelProfile {
  std::string name;
  double share;
  double gigaOperations;
  double gigabytes;
  /// The time that the lower roof allows, over the time taken. Zero with no roofs.
  double ofRoof = 0;
  const char *bound = "";
};

std::vector<Row> listRows(const Profile &profile, const std::optional<Roofs> &roofs) {
  double total = 0;
  for (const auto &entry : profile)
    total += entry.second.milliseconds;
  auto divide = [](auto x, double y) { return y > 0 ? static_cast<double>(x) / y : 0; };
  std::vector<Row> rows;
  for (const auto &[name, kernel] : profile) {
    Row &row = rows.emplace_back(Row{kernel, name, divide(kernel.milliseconds, total),
                                     divide(kernel.operations, kernel.milliseconds * 1e6),
                                     divide(kernel.bytes, kernel.milliseconds * 1e6)});
    if (!roofs)
      continue;
    double arithmetic = divide(row.gigaOperations, roofs->gigaOperations);
    double memory = divide(row.gigabytes, roofs->gigabytes);
    row.ofRoof = std::max(arithmetic, memory);
    row.bound = arithmetic > memory ? "arithmetic" : "memory";
  }
  std::ranges::sort(rows, {},
                    [](const Row &row) { return std::pair(-row.milliseconds, row.name); });
  return rows;
}

} // namespace

Profile combineCalls(const std::vector<std::vector<Span>> &calls) {
  Profile combined;
  std::map<std::string, std::vector<double>> times;
  for (const std::vector<Span> &call : calls) {
    for (const auto &[name, kernel] : sumByKernel(call)) {
      combined[name] = kernel;
      times[name].push_back(kernel.milliseconds);
    }
  }
  for (auto &[name, kernel] : combined)
    kernel.milliseconds = medianOf(times[name]);
  return combined;
}

std::string formatProfile(const Profile &profile, const std::optional<Roofs> &roofs) {
  Table table = {
      {"kernel", "runs", "ms", "share", "GFLOP/s", "GB/s", "of roof", "bound by", "source"}};
  for (const Row &row : listRows(profile, roofs))
    table.push_back({row.name, std::to_string(row.dispatches), formatFixed(row.milliseconds, 4),
                     formatFixed(100 * row.share, 1) + "%", formatFixed(row.gigaOperations, 1),
                     formatFixed(row.gigabytes, 1),
                     roofs ? formatFixed(100 * row.ofRoof, 0) + "%" : "-", roofs ? row.bound : "-",
                     withoutControls(row.location)});
  std::string text = formatTable(table, "lrrrrrrll");
  if (roofs)
    text += "roofs: " + formatFixed(roofs->gigaOperations, 1) + " GFLOP/s and " +
            formatFixed(roofs->gigabytes, 1) +
            " GB/s, measured now; integers, caches and a busy machine can pass 100%\n";
  return text;
}

std::string formatProfileJson(const Profile &profile, const std::optional<Roofs> &roofs) {
  std::vector<std::string> objects;
  for (const Row &row : listRows(profile, roofs))
    objects.push_back(formatJsonObject({{"name", quoteJson(row.name)},
                                        {"location", quoteJson(row.location)},
                                        {"runs", std::to_string(row.dispatches)},
                                        {"ms", formatNumber(row.milliseconds)},
                                        {"share", formatNumber(row.share)},
                                        {"operations", std::to_string(row.operations)},
                                        {"bytes", std::to_string(row.bytes)},
                                        {"gflops", formatNumber(row.gigaOperations)},
                                        {"of_roof", roofs ? formatNumber(row.ofRoof) : "null"},
                                        {"bound", roofs ? quoteJson(row.bound) : "null"}}));
  return "[" + join(objects) + "]";
}

std::string formatTrace(std::string_view function, const std::vector<Span> &spans) {
  auto event = [](std::string_view name, double start, double length, const JsonFields &details) {
    return formatJsonObject({{"name", quoteJson(name)},
                             {"ph", R"("X")"},
                             {"pid", "1"},
                             {"tid", "1"},
                             {"ts", formatFixed(1000 * start, 3)},
                             {"dur", formatFixed(1000 * length, 3)},
                             {"args", formatJsonObject(details)}});
  };
  double end = spans.empty() ? 0 : spans.back().startMilliseconds + spans.back().milliseconds;
  // Rounding must not let the last kernel end after its call.
  std::vector<std::string> events = {event("@" + std::string(function), 0, end + 1e-5, {})};
  for (const Span &span : spans)
    events.push_back(event(span.kernel, span.startMilliseconds, span.milliseconds,
                           {{"source", quoteJson(span.location)},
                            {"operations", std::to_string(span.operations)},
                            {"bytes", std::to_string(span.bytes)}}));
  return "{\"traceEvents\": [\n" + join(events, ",\n") + "\n]}\n";
}

} // namespace stepwell::tools
