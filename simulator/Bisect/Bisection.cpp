#include "simulator/Bisect/Bisection.h"

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/HAL/Serialize.h"
#include "runtime/Signature.h"
#include "simulator/Bisect/Diff.h"
#include "simulator/Bisect/Reproducer.h"
#include "simulator/Bisect/Subject.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

#include <set>

namespace stepwell::sim {
namespace {

/// A form, and the snapshots that hold it: a pass made it in the first, and the rest left it alone.
struct Stage {
  size_t firstSnapshot;
  size_t lastSnapshot;
  /// As the last of them has it.
  Form form;
  std::shared_ptr<const Verdict> verdict;
};

struct Trail {
  Subject subject;
  std::string interface;
  /// The verdict on the form that others are compared with.
  std::shared_ptr<const Verdict> start;
  /// From the last form that was right in full.
  std::vector<Stage> stages;
};

} // namespace

static std::string firstLineOf(StringRef text) {
  constexpr size_t kLongest = 240;
  StringRef line = text.split('\n').first;
  return line.take_front(kLongest).str() + (line.size() > kLongest ? " ..." : "");
}

static Operation *getOutermost(Operation *op) {
  while (op->getParentOp())
    op = op->getParentOp();
  return op;
}

class Bisection::State {
public:
  explicit State(const BisectRequest &request) : given(request), request(request) {}

  void add(Snapshot snapshot) {
    std::vector<Form> forms = std::exchange(snapshot.forms, {});
    std::shared_ptr<Program> input = std::exchange(lastModule, std::exchange(snapshot.module, {}));
    const Snapshot &added = snapshots.emplace_back(std::move(snapshot));
    std::string status;
    if (result.culprit) {
      status = "not run";
    } else if (!added.failure.empty()) {
      status = "FAILS";
      accuse({snapshots.size() - 1}, added.failure, added.line, input ? input->module : nullptr,
             snapshots.size() - 1);
    } else if (!added.skipped.empty() || forms.empty()) {
      status = "skipped: " + firstLineOf(added.skipped.empty() ? added.note : added.skipped);
    } else {
      status = runForms(forms);
    }
    if (request.onSnapshot)
      request.onSnapshot(added.pass, added.line, status);
    std::string number =
        added.line ? "line " + std::to_string(added.line) : std::to_string(snapshots.size());
    request.print(llvm::formatv("{0,10}  {1,-32}  {2}\n", number,
                                added.pass.empty() ? "(as written)" : added.pass, status)
                      .str());
  }

  void requireFunction() const {
    if (!request.function.empty() && !names.empty() && !names.contains(request.function))
      throw std::runtime_error("there is no function named '" + request.function +
                               "'; the functions are " + llvm::join(names, ", "));
  }

  BisectResult finish() {
    requireFunction();
    given.requireFit();
    result.snapshots = std::ssize(snapshots);
    std::string text =
        llvm::formatv("\n{0} snapshots: {1} executed, {2} skipped.\n", result.snapshots,
                      result.executed, result.snapshots - result.executed);
    if (sampledCount > 0)
      text += llvm::formatv("In {0} of them only a sample of the longest loops ran, and only what "
                            "that wrote was compared.\n",
                            sampledCount);
    std::string ownFailure;
    bool isAnyCompared = false;
    for (const auto &[name, trail] : trails) {
      isAnyCompared |= trail->subject.hasBeenCompared;
      if (trail->subject.ownFailure.empty())
        continue;
      ownFailure =
          name + " fails by itself, which is no pass's fault: " + trail->subject.ownFailure;
      text += ownFailure + "\n";
    }
    if (result.culprit)
      text += "\n" + details;
    else if (isAnyCompared)
      text += "No culprit: every snapshot that ran agrees with the first.\n" + describeRest();
    else
      result.inconclusive = "too little could be run to compare two snapshots" +
                            (!ownFailure.empty() ? ": " + ownFailure
                             : firstSkip.empty() ? ""
                                                 : ": " + firstSkip);
    request.print(text);
    if (request.takeResults && !result.culprit && isAnyCompared)
      handOverResults();
    return result;
  }

  Given given;
  const BisectRequest &request;
  BisectResult result;
  /// Of all that could be subjects.
  std::set<std::string> names;

private:
  /// A skipped snapshot is cleared only by a later one that agrees.
  std::string describeRest() const {
    size_t count = snapshots.size() - 1 - lastExecuted;
    if (count == 0)
      return "";
    const Snapshot &last = snapshots[lastExecuted];
    return llvm::formatv("No pass after {0}{1} is cleared, since {2} not run.\n", last.pass,
                         last.line ? " (line " + std::to_string(last.line) + ")" : "",
                         count == 1 ? "the last snapshot was"
                                    : "the last " + std::to_string(count) + " snapshots were");
  }

  /// Returns what the snapshot's line says.
  std::string runForms(ArrayRef<Form> forms) {
    // The line tells of the forms whose verdict is the most notable.
    enum Rank { Unchanged, Equal, Close, First, Restarted, FailsByItself, Skipped, Wrong };
    using Status = std::pair<Rank, std::string>;
    Status worst(Unchanged, "unchanged");
    bool isSampled = false;
    for (const Form &form : forms) {
      std::unique_ptr<Trail> &trail = trails[form.subject];
      if (!trail)
        trail = std::make_unique<Trail>(Subject(given, form.subject));
      if (form.skipped.empty() && std::exchange(trail->interface, form.interface) != form.interface)
        trail->subject.restart();

      bool isNew = follow(*trail, form);
      std::shared_ptr<const Verdict> verdict = trail->stages.back().verdict;
      isSampled |= verdict->extent.isSampled();
      std::string reason =
          (trails.size() > 1 ? form.subject + ": " : "") + firstLineOf(verdict->reason);
      Status own = worst;
      if (verdict->kind == Verdict::Wrong)
        own = {Wrong, "WRONG"};
      else if (verdict->kind == Verdict::Skipped)
        own = {Skipped, "skipped: " + reason};
      else if (isNew && verdict->kind == Verdict::FailsByItself)
        own = {FailsByItself, "fails by itself: " + reason};
      else if (verdict->kind == Verdict::First && verdict != trail->start)
        own = std::exchange(trail->start, verdict)
                  ? Status(Restarted,
                           "starts afresh: " + form.subject + " has other inputs or results")
                  : Status(First, "first results");
      else if (isNew)
        own = verdict->kind == Verdict::Close ? Status(Close, "agrees within rounding")
                                              : Status(Equal, "agrees");
      worst = own.first > worst.first ? own : worst;
      if (own.first == Wrong) {
        blame(*trail);
        break;
      }
    }
    if (worst.first == Skipped) {
      firstSkip = firstSkip.empty() ? worst.second.substr(worst.second.find(' ') + 1) : firstSkip;
      return worst.second;
    }
    ++result.executed;
    lastExecuted = snapshots.size() - 1;
    sampledCount += isSampled;
    const std::string &note = snapshots.back().note;
    return worst.second + (isSampled ? "; sampled" : "") + (note.empty() ? "" : "; " + note);
  }

  /// Makes `form` the last stage. Returns whether it differs from the one before.
  bool follow(Trail &trail, const Form &form) {
    std::shared_ptr<const Verdict> verdict =
        form.skipped.empty() ? trail.subject.judge(form)
                             : std::make_shared<Verdict>(Verdict::Skipped, form.skipped);
    size_t now = snapshots.size() - 1;
    std::vector<Stage> &stages = trail.stages;
    if (!stages.empty() && stages.back().verdict == verdict) {
      stages.back().lastSnapshot = now;
      stages.back().form = form;
      return false;
    }
    if (verdict->kind == Verdict::First || (verdict->isRight() && !verdict->extent.isSampled()))
      stages.clear();
    stages.push_back({now, now, form, verdict});
    return true;
  }

  /// The last stage known to be right where a wrong one is wrong, and that wrong one. A sample may
  /// have missed the fault, so those between the two are searched, by running them in full.
  static std::pair<Stage *, Stage *> closeIn(Trail &trail) {
    Stage *bad = &trail.stages.back();
    std::set<Stage *> completed;
    while (true) {
      Stage *good = bad - 1;
      std::vector<Stage *> doubtful;
      for (; good > trail.stages.data() && !good->verdict->vouchesAgainst(*bad->verdict); --good)
        if (trail.subject.canComplete(good->verdict->extent) && !completed.contains(good))
          doubtful.push_back(good);
      if (doubtful.empty())
        return {good, bad};
      Stage *middle = doubtful[(doubtful.size() - 1) / 2];
      completed.insert(middle);
      middle->verdict =
          std::make_shared<Verdict>(trail.subject.check(middle->form, /*maySample=*/false));
      bad = middle->verdict->kind == Verdict::Wrong ? middle : bad;
    }
  }

  void blame(Trail &trail) {
    auto [good, bad] = closeIn(trail);
    const Verdict &verdict = *bad->verdict;
    std::set<size_t> suspects;
    for (Stage *stage = good + 1; stage <= bad; ++stage)
      suspects.insert(stage->firstSnapshot);
    for (size_t i = good->lastSnapshot + 1; i < bad->firstSnapshot; ++i)
      if (!snapshots[i].skipped.empty())
        suspects.insert(i);
    const std::vector<size_t> &unseen = snapshots[bad->firstSnapshot].unseen;
    suspects.insert(unseen.begin(), unseen.end());

    std::pair<Operation *, Operation *> ops(good->form.op, bad->form.op);
    if (bad->form.narrow)
      ops = bad->form.narrow(good->form, [&](const Form &form) {
        return trail.subject.check(form, verdict.extent.maySample).kind == Verdict::Wrong;
      });
    std::string place = bad->form.subject;
    if (auto kernel = dyn_cast_if_present<sw::KernelOp>(ops.second))
      place = "kernel @" + kernel.getName().str() + " of " + place;
    int64_t line = snapshots[bad->firstSnapshot].line;
    line = line                 ? line
           : verdict.sourceLine ? verdict.sourceLine
                                : getSourceLine(ops.second ? ops.second : good->form.op);
    accuse(suspects, "in " + place + ", " + verdict.reason, line,
           good->form.op && ops.second ? getOutermost(good->form.op) : nullptr,
           good->lastSnapshot + 1);

    if (std::string inputs = trail.subject.describeInputs(); !inputs.empty())
      details += "Inputs: " + firstLineOf(inputs) + "\n";
    if (!verdict.map.empty())
      details += "\n" + verdict.map;
    if (ops.first && ops.second)
      details += "\nWhat changed:\n" + formatDiff(ops.first, ops.second);
  }

  /// `input`, which may be null, is what the pass of snapshot `start` was given.
  void accuse(const std::set<size_t> &suspects, const std::string &reason, int64_t line,
              Operation *input, size_t start) {
    Culprit &culprit = result.culprit.emplace(Culprit{.line = line, .reason = reason});
    for (size_t i : suspects)
      culprit.passes.push_back(snapshots[i].pass);
    details = suspects.size() == 1 ? "Culprit: " + culprit.passes.front()
                                   : "Culprit: one of " + llvm::join(culprit.passes, ", ") +
                                         ", between which nothing could be compared";
    details +=
        (line ? " (line " + std::to_string(line) + ")\n" : "\n") + "Reason: " + reason + "\n";
    if (suspects.size() > 1)
      culprit.reason = "after one of these " + std::to_string(suspects.size()) +
                       " passes, between which nothing could be compared: " + reason;
    if (!request.wantsReproducer || !input)
      return;
    std::vector<std::string> pipelines;
    for (size_t i = start; i <= *suspects.rbegin(); ++i) {
      if (!snapshots[i].pipeline.empty())
        pipelines.push_back(snapshots[i].pipeline);
      else if (suspects.contains(i))
        pipelines.push_back(nestInModule(snapshots[i].pass));
    }
    culprit.reproducer = formatReproducer(input, pipelines);
  }

  void handOverResults() {
    if (trails.size() > 1)
      throw std::runtime_error("choose whose results to take with --function; the functions are " +
                               llvm::join(names, ", "));
    std::vector<Port> ports;
    std::vector<HostTensor> values;
    for (const Observation &observation : trails.front().second->subject.getFirstResults()) {
      const Array &value = observation.value;
      if (observation.name != "result " + std::to_string(values.size()))
        continue;
      if (!isSupportedElementType(value.element.type) || value.findUndefined())
        throw std::runtime_error(observation.name + " was not computed in full, or has a type "
                                                    "that no file holds");
      ports.push_back({"", RankedTensorType::get(value.sizes, value.element.type)});
      values.push_back(toHostTensor(value));
    }
    Signature signature({trails.front().first.substr(1), {}, describeValues(describePorts(ports))});
    request.takeResults(signature.info(), values);
  }

  /// Without their IR.
  std::vector<Snapshot> snapshots;
  std::shared_ptr<Program> lastModule;
  llvm::MapVector<std::string, std::unique_ptr<Trail>, std::map<std::string, unsigned>> trails;
  int64_t sampledCount = 0;
  size_t lastExecuted = 0;
  std::string firstSkip;
  /// All that the report says of the culprit.
  std::string details;
};

Bisection::Bisection(const BisectRequest &request) : state(std::make_unique<State>(request)) {}
Bisection::~Bisection() = default;

bool Bisection::wants(StringRef name) {
  state->names.insert(name.str());
  return state->request.function.empty() || name == state->request.function;
}

void Bisection::requireFunction() const { state->requireFunction(); }
void Bisection::add(Snapshot snapshot) { state->add(std::move(snapshot)); }
bool Bisection::hasCulprit() const { return state->result.culprit.has_value(); }
void Bisection::requireFlagsFit() const { state->given.requireFit(); }
BisectResult Bisection::finish() { return state->finish(); }

} // namespace stepwell::sim
