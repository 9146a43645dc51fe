#include "report/Array.h"

#include "compiler/Dialect/Aie/Aie.h"
#include "simulator/Npu/Design.h"
#include "simulator/Npu/Npu.h"

namespace stepwell::report {

using namespace sim::npu;

/// Spans of one lane that a screen could not tell apart are joined.
static json::Array describeTimeline(const Trace &trace, double microseconds) {
  constexpr double kPixels = 600;
  std::map<std::pair<Place, std::string>, std::vector<Trace::Span>> lanes;
  for (const Trace::Span &span : trace.spans) {
    std::vector<Trace::Span> &lane = lanes[{span.place, span.lane}];
    if (!lane.empty() &&
        span.startMicroseconds + span.microseconds - lane.back().startMicroseconds <
            microseconds / kPixels)
      lane.back().microseconds =
          span.startMicroseconds + span.microseconds - lane.back().startMicroseconds;
    else
      lane.push_back(span);
  }
  json::Array all;
  for (const auto &[key, lane] : lanes) {
    json::Array spans;
    for (const Trace::Span &span : lane)
      spans.push_back(json::Array{span.startMicroseconds, span.microseconds, toText(span.name)});
    all.push_back(json::Object{{"column", key.first.first},
                               {"row", key.first.second},
                               {"name", key.second},
                               {"spans", std::move(spans)}});
  }
  return all;
}

static json::Array describeFifos(aie::DeviceOp device, const Design &design) {
  auto locate = [&](Value tile) {
    const Tile &found = *design.tileOf.at(tile);
    return json::Value{found.column, found.row};
  };
  json::Array fifos;
  for (auto fifo : device.getOps<aie::ObjectFifoOp>())
    fifos.push_back(
        json::Object{{"name", toText(fifo.getLabel())},
                     {"object", spellShape(fifo.getObjectType())},
                     {"from", locate(fifo.getProducer())},
                     {"to", json::Array(llvm::map_range(fifo.getConsumers(), locate))}});
  return fifos;
}

json::Object describeArray(sim::Program &program, Operation *device) {
  Context unused;
  Context context = {.settings = {.isTimingOnly = true, .keepsTrace = true}};
  try {
    Design design(device, unused);
    sim::Options options;
    options.npu = &context;
    sim::Machine machine(program, options);
    Operation *sequence = listSequences(device).front();
    std::vector<sim::Datum> arguments;
    for (Type type : sequence->getRegion(0).getArgumentTypes())
      arguments.push_back({.array = sim::Array::allocate(sim::Element::in(cast<MemRefType>(type)),
                                                         cast<MemRefType>(type).getShape())});
    runDesign(machine, sequence, arguments);

    json::Array tiles;
    for (const auto &[place, tile] : design.tiles)
      tiles.push_back(json::Object{{"column", tile.column},
                                   {"row", tile.row},
                                   {"kind", std::string(tile.limits.name)},
                                   {"bytes", tile.bytes.amount},
                                   {"capacity", tile.limits.memoryBytes},
                                   {"busy", context.counters.tiles[place].coreBusy}});
    return json::Object{
        {"tiles", std::move(tiles)},
        {"fifos", describeFifos(cast<aie::DeviceOp>(device), design)},
        {"cycles", context.counters.cycles},
        {"microseconds", context.counters.microseconds},
        {"timeline", describeTimeline(context.trace, context.counters.microseconds)}};
  } catch (const sim::Fault &fault) {
    return json::Object{{"fault", toText(fault.describe())}};
  }
}

} // namespace stepwell::report
