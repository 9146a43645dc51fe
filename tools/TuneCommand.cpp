// `tune`: gives the tuner its program, its budget and its file.

#include "runtime/ModuleFile.h"
#include "tools/Commands.h"
#include "tools/Console.h"
#include "tools/Flags.h"
#include "tools/Loading.h"
#include "tools/NpuDevice.h"
#include "tools/OutputFile.h"
#include "tools/Progress.h"
#include "tools/RandomInputs.h"
#include "tools/Results.h"
#include "tools/Stopwatch.h"
#include "tools/Text.h"
#include "tools/Tuner.h"

#include <csignal>

namespace stepwell::tools {

namespace {

constexpr double kDefaultBudgetSeconds = 60;

volatile std::sig_atomic_t isInterrupted = 0;

/// The first Ctrl-C ends the search, and a second the process.
void catchInterrupts() {
  struct sigaction action = {};
  action.sa_handler = [](int) { isInterrupted = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (int signal : {SIGINT, SIGTERM})
    sigaction(signal, &action, nullptr);
}

Tuning readIfThere(const std::string &path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) ? readTuningFile(path) : Tuning();
}

/// Reads it afresh, since another search may have added to it.
void update(const std::string &path, const std::function<void(Tuning &)> &change) {
  Tuning tuning = readIfThere(path);
  change(tuning);
  OutputFile file(path);
  file.write(formatTuning(tuning));
  file.flush();
  file.commit();
}

class Builder {
public:
  Builder(const Arguments &arguments, const std::string &path)
      : arguments(arguments), file(InputFile::open(path)), source(file.mapToEnd()) {
    if (looksLikeModule(source.bytes) || isDesign(source.bytes))
      throw Error(quote(file.name()) + " has its schedules already; tune takes a program");
    std::vector<std::string> targets = arguments.all(kTargetFlag);
    if (targets.size() > 1)
      throw Error("tune takes one target at a time, but got " + join(targets));
    if (isInterpreted(arguments) && !targetsNpu(arguments))
      throw Error("tune measures on a real device, or estimates for --target=npu:CHIP; the time of "
                  "--device=" +
                  *chooseDevice(arguments) + " says nothing of a chip's");
    options = readCompileOptions(withImpliedTarget(arguments), source.bytes);
    options.listsKernels = true;
    if (targetsNpu(arguments))
      npu = attachNpuSimulator(arguments);
    device = npu ? openDevice(std::string(kNpuDevice), 0) : openDevice(arguments);
  }

  Build build(const Tuning &tuning) {
    options.tuning = tuning;
    CompileResult result = compile(source.bytes, file.name(), options);
    if (!result.succeeded)
      throw Diagnostics(result.diagnostics);
    if (tuning.empty())
      notes = result.diagnostics;
    Module module = loadModuleBytes(device, result.output);
    for (const auto &[scope, parameters] : parameterFiles(arguments))
      module->addParameters(scope, parameters);
    return {findFunction(arguments, npu ? watchOnNpu(npu, module) : module),
            std::move(result.kernels)};
  }

  std::vector<Value> makeInputs(const sw_function_info &function) const {
    ValueList given = readInputs(function, listInputs(arguments, function), MissingInputs::Allow,
                                 allocatorOf(device));
    bool arePinned = isOnnxModel(source.bytes);
    NamedSizes sizes = chooseSizes(
        function, given, arePinned ? std::vector<std::string>() : arguments.all(kDimFlag));
    return completeInputs(function, given, sizes, allocatorOf(device));
  }

  Device device;
  /// What the compiler says of the program with its default schedules.
  std::string notes;

private:
  const Arguments &arguments;
  InputFile file;
  InputFile::Contents source;
  CompileOptions options;
  std::shared_ptr<NpuReport> npu;
};

std::string summarize(const std::vector<KernelSearch> &searches, const std::string &path,
                      bool isDone) {
  Table table = {{"kernel", "ms", "tried", "speedup", "source"}};
  for (const KernelSearch &search : searches)
    table.push_back({search.name, formatFixed(search.defaultMilliseconds, 4),
                     std::to_string(search.trials),
                     search.best.empty() ? "-" : formatFixed(search.speedup, 3),
                     withoutControls(search.location)});
  size_t winners = searches.size() - std::ranges::count(searches, "", &KernelSearch::best);
  return formatTable(table, "lrrrl") +
         (isInterrupted ? "Interrupted. "
          : isDone      ? "Nothing is left to try. "
                        : "The budget is spent. ") +
         "A schedule beats the default in " + std::to_string(winners) + " of " +
         counted(searches.size(), "hot kernel") + "; wrote " + quote(path) + ".\n";
}

bool tune(const Tool &, const Arguments &arguments) {
  Stopwatch stopwatch;
  std::string path = singleFile(arguments);
  std::string destination = arguments.last(kOutputFileFlag).value_or("");
  if (destination.empty() || isStandardOutput(destination))
    throw Error("tune needs a file for its results: add -o TUNING.json");
  if (replacesFile(destination, path))
    throw Error("-o names the program itself, " + quote(path) + ", which would be lost");
  double budget = arguments.nonNegativeNumber(kBudgetFlag).value_or(kDefaultBudgetSeconds);
  Tuning stored = readIfThere(destination);
  stored.merge(readTuning(arguments));

  std::optional<Progress> progress(std::in_place, "tuning", budget);
  Builder builder(arguments, path);
  catchInterrupts();
  Build plain = builder.build({});
  if (plain.function.info().result_count == 0)
    throw Error("tune checks each candidate by the function's results, but " +
                quote(plain.function.info().name) + " has none");
  std::vector<Value> inputs = builder.makeInputs(plain.function.info());
  std::vector<Value> results = plain.function.call(inputs).results;
  if (ResultHandler handler(arguments, plain.function.info(), allocatorOf(builder.device));
      handler.hasInstructions() && !handler.handle(results, print))
    return false;
  update(destination, [](Tuning &) {});

  std::string warnings = builder.notes;
  auto mustStop = [&] { return isInterrupted || stopwatch.milliseconds() > 1000 * budget; };
  auto record = [&](const KernelSearch &search) {
    update(destination, [&](Tuning &tuning) {
      if (search.best.empty())
        tuning.erase(search.key);
      else
        tuning[search.key] = {search.best, search.location, search.speedup};
    });
  };
  Tuner tuner({.build = std::bind_front(&Builder::build, &builder),
               .mustStop = mustStop,
               .record = record,
               .warn =
                   [&](const std::string &text) {
                     warnings += "warning: " + text.substr(0, text.find('\n')) + "\n";
                   }},
              std::move(plain), std::move(inputs), std::move(results), stored);
  bool isDone = false;
  for (size_t trials = 1; !isDone && !mustStop(); ++trials) {
    progress->setStep("trial " + std::to_string(trials));
    isDone = !tuner.step();
  }
  progress.reset();
  printAside(warnings);
  print(summarize(tuner.getSearches(), destination, isDone));
  return true;
}

} // namespace

Command tuneCommand() {
  return {.name = "tune",
          .usage = "FILE [--budget=SECONDS] [--input=V]... [FLAG]... -o TUNING.json",
          .summary = "Search for faster schedules of the hot kernels",
          .details =
              "Inputs are as for bench. Winners are merged into TUNING.json as they are found,\n"
              "and the other commands take that file as --tuning=TUNING.json.\n",
          .flags = withCallingFlags({&kOutputFileFlag, &kBudgetFlag, &kDimFlag}),
          .examples = {"FILE -o tuning.json", "FILE --target=npu:npu1 --budget=300 -o tuning.json"},
          .run = tune};
}

} // namespace stepwell::tools
