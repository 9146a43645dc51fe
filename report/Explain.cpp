// Gathers the page's data, from a compile or from a log, and puts it into the page.

#include "report/Explain.h"

#include "compiler/Compilation.h"
#include "compiler/Dialect/Npu.h"
#include "compiler/HAL/Serialize.h"
#include "compiler/Target/Target.h"
#include "report/Array.h"
#include "report/Function.h"
#include "report/Kernels.h"
#include "report/Page.h.inc"
#include "report/Passes.h"
#include "runtime/Signature.h"
#include "simulator/Bisect/Steps.h"
#include "simulator/DesignProgram.h"
#include "simulator/Logs/Logs.h"

namespace stepwell::report {

namespace {

std::string writePage(json::Object data, PassHistory history) {
  data["passes"] = std::move(history.passes);
  std::string elements = R"(<script type="application/json" id="data">)";
  // Nothing that users wrote can then end the element.
  for (char c : llvm::to_string(json::Value(std::move(data))))
    c == '<' ? elements += "\\u003c" : elements += c;
  elements += "</script>\n";
  for (auto [i, text] : llvm::enumerate(history.texts))
    elements +=
        R"(<script type="text/plain" id="text)" + std::to_string(i) + "\">" + text + "</script>\n";
  auto [head, tail] = StringRef(kPage).split("<!-- data -->");
  return (head + elements + tail).str();
}

Explanation explainLog(const Request &request) {
  const sim::SourceFile &file = request.source.files.front();
  std::string text = sim::cleanLog(file.bytes);
  std::vector<sim::Dump> dumps = sim::splitLog(text, file.name);
  PassHistory history;
  std::string printed;
  sim::BisectRequest bisection = request.source;
  bisection.print = [&](std::string_view more) { printed = more; };
  bisection.onSnapshot = [&](const std::string &pass, int64_t line, const std::string &status) {
    auto dump = std::ranges::find(dumps, line, &sim::Dump::line);
    history.add(pass.empty() ? "(as written)" : pass,
                dump == dumps.end() ? ArrayRef<sim::OpText>() : ArrayRef(dump->ops),
                json::Object{{"line", line}, {"verdict", toText(status)}});
  };
  sim::BisectResult result = sim::bisect(bisection);
  // The verdict is the last thing that it prints. The page has a diff of its own.
  json::Object data{
      {"title", toText(file.name)},
      {"verdict", toText(StringRef(printed).split("\nWhat changed:").first.trim().str() + "\n" +
                         result.inconclusive)},
      {"culpritLine", result.culprit ? json::Value(result.culprit->line) : json::Value(nullptr)}};
  return {writePage(std::move(data), std::move(history))};
}

class ProgramExplainer {
public:
  explicit ProgramExplainer(const Request &request) : request(request) { prepareContext(context); }

  Explanation run() {
    CompileOptions options = request.options;
    options.emit = "asm";
    steps = sim::compileInSteps(request.source, options, context);
    if (!steps.result.succeeded)
      return {"", steps.snapshots.empty()
                      ? steps.result.diagnostics
                      : "error: after " + steps.snapshots.back().pass + ", " +
                            steps.snapshots.back().failure + steps.result.diagnostics + "\n"};
    ModuleOp last = steps.snapshots.back().module->module;
    sw::TargetAttr target = getTarget(*last.getOps<ModuleOp>().begin());
    json::Object data{{"title", toText(request.source.files.front().name)},
                      {"target", toText(target.getName())}};
    if (sim::Program *buffered = findInputOf("codegen-bufferize"))
      describeVariant(*buffered->module.getOps<ModuleOp>().begin(), data);

    PassHistory history;
    const sim::Program *before = nullptr;
    for (const sim::Snapshot &snapshot : steps.snapshots) {
      bool isSame = std::exchange(before, snapshot.module.get()) == snapshot.module.get();
      history.add(snapshot.pass.empty() ? "(as written)" : snapshot.pass,
                  isSame ? nullptr : snapshot.module->module);
    }
    bool hasOwnCode = getFamily(target) == Family::Cpu || isLlvmGpu(getFamily(target));
    history.addAssembly(hasOwnCode ? "assembly" : "assembly of the host's code",
                        steps.result.output);
    return {writePage(std::move(data), std::move(history)), steps.result.diagnostics};
  }

private:
  /// Null if that pass did not run.
  sim::Program *findInputOf(StringRef pass) const {
    auto found = std::ranges::find(steps.snapshots, pass, &sim::Snapshot::pass);
    return found == steps.snapshots.end() ? nullptr : found[-1].module.get();
  }

  void describeVariant(ModuleOp variant, json::Object &data) {
    json::Array functions;
    for (auto function : variant.getOps<func::FuncOp>()) {
      auto signature = function->getAttrOfType<sw::SignatureAttr>(sw::SwDialect::kSignatureAttr);
      std::string name = signature ? signature.getName().str() : "";
      if (!signature || (!request.source.function.empty() && name != request.source.function))
        continue;
      std::map<std::string, int64_t> given =
          request.chooseSizes(Signature({name, describeValues(signature.getArguments())}).info());
      HostSizes sizes(function, given);
      json::Object described = describeFunction(function, sizes);
      described["name"] = toText(name);
      json::Array dims;
      for (const auto &[symbol, size] : given)
        dims.push_back(toText(symbol + " = " + std::to_string(size)));
      described["sizes"] = std::move(dims);
      functions.push_back(std::move(described));
      function.walk([&](sw::DispatchOp dispatch) { noteOperands(dispatch, sizes); });
    }
    if (functions.empty() && !request.source.function.empty())
      throw std::runtime_error("there is no function named '" + request.source.function + "'");
    data["functions"] = std::move(functions);
    data["kernels"] = describeKernels(variant);
  }

  void noteOperands(sw::DispatchOp dispatch, const HostSizes &sizes) {
    operands.try_emplace(dispatch.getKernel().getLeafReference(),
                         llvm::map_to_vector(dispatch.getArguments(), [&](Value argument) -> Type {
                           return isa<MemRefType>(argument.getType()) ? sizes.getType(argument)
                                                                      : argument.getType();
                         }));
  }

  json::Array describeKernels(ModuleOp variant) {
    sim::Program *unexpanded = findInputOf("gpu-expand-schedule");
    llvm::StringMap<json::Value> sketches;
    if (unexpanded)
      sketches = sketchGpuKernels(unexpanded->module);
    llvm::StringMap<Operation *> devices;
    sim::Program *designed = findInputOf("npu-serialize-designs");
    if (designed)
      designed->module.walk([&](sw::DesignOp design) {
        devices[design->getParentOfType<sw::KernelOp>().getName()] = &design.getBody()->front();
      });
    std::optional<Limits> measured = request.measureLimits(getTarget(variant).getName().str());

    json::Array kernels;
    for (auto kernel : getKernelsModule(variant).getOps<sw::KernelOp>()) {
      StringRef name = kernel.getName();
      if (!operands.contains(name))
        continue;
      json::Object described = describeKernel(kernel, operands[name]);
      Limits limits = findLimits(kernel, measured);
      described["roofs"] = json::Object{{"operations", limits.gigaOperations},
                                        {"bytes", limits.gigabytes},
                                        {"origin", limits.origin}};
      if (sketches.contains(name))
        described["sketches"] = sketches.at(name);
      if (devices.contains(name))
        described["array"] = describeArray(*designed, devices[name]);
      kernels.push_back(std::move(described));
    }
    return kernels;
  }

  const Request &request;
  MLIRContext context;
  sim::CompileSteps steps;
  /// Of each kernel's first dispatch.
  llvm::StringMap<SmallVector<Type>> operands;
};

} // namespace

Explanation explain(const Request &request) {
  StringRef source = request.source.files.front().bytes;
  if (!isOnnxModel(source) && sim::looksLikeLog(source))
    return explainLog(request);
  if (!isOnnxModel(source) && sim::isDesignText(source))
    return {"", "error: this is a design for the NPU, which is not compiled; 'stepwell run "
                "--trace=FILE.json' writes its timeline\n"};
  return ProgramExplainer(request).run();
}

} // namespace stepwell::report
