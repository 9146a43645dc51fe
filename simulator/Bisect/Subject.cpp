#include "simulator/Bisect/Subject.h"

#include "runtime/Machine.h"

namespace stepwell::sim {

/// A loop of more steps than this is sampled. The first form gets more, since nothing that it
/// leaves out can be compared afterwards.
constexpr uint64_t kSamplingBudget = 10'000'000;
constexpr uint64_t kFirstSamplingBudget = 5 * kSamplingBudget;
/// No pass multiplies the work by so much, beyond a start that padding and emulation may take.
constexpr uint64_t kEndlessFactor = 1000;
constexpr uint64_t kLeastEndlessSteps = 30'000'000;
/// The steps that further attempts at inputs, or further noisy runs, may take in all.
constexpr uint64_t kSpareSteps = 50'000'000;

/// A point of a whole-array op takes a small part of a step's time.
static uint64_t estimateTime(const Extent &extent) { return extent.steps + extent.points / 32; }

static bool isResultName(StringRef name) {
  return name.starts_with("result ") || name.starts_with("argument ");
}

int64_t getSourceLine(Operation *op) {
  auto position = op ? op->getLoc()->findInstanceOf<FileLineColLoc>() : nullptr;
  return position ? position.getLine() : 0;
}

bool Verdict::vouchesAgainst(const Verdict &later) const {
  if (!isRight() || kind == First || !extent.isSampled())
    return isRight();
  if (!later.comparisons.empty() && !extent.hasStandIns)
    return llvm::any_of(llvm::zip(comparisons, later.comparisons), [](auto pair) {
      return std::get<0>(pair).checked.anyCommon(std::get<1>(pair).wrong);
    });
  // Equal loops give equal samples. A fault ends its run before the later loops.
  ArrayRef<Sizes> loops = later.extent.sampledLoops;
  ArrayRef<Sizes> own = extent.sampledLoops;
  return later.extent.maySample &&
         loops == (later.comparisons.empty() ? own.take_front(loops.size()) : own);
}

uint64_t Subject::getStepLimit() const {
  return given.request.stepLimit ? given.request.stepLimit : kDefaultStepLimit;
}

bool Subject::canComplete(const Extent &extent) const {
  // The steps that were skipped are only an estimate, and a search takes several such runs.
  return extent.isSampled() && extent.steps + extent.stepsSkipped <= getStepLimit() / 4;
}

void Subject::restart() {
  first.reset();
  hasFailedByItself = false;
  tooLong.clear();
  lastRight.reset();
  verdicts.clear();
}

std::vector<Observation> Subject::getFirstResults() const {
  return first ? first->run.observations : std::vector<Observation>();
}

Subject::Run Subject::execute(const Form &form, Inputs &inputs, Options options) const {
  // Kernels choose their blocks by these, and must choose as the machine code will.
  size_t threads = given.request.threads ? given.request.threads : usableCpuCount();
  CacheSizes caches = cacheSizes(allowedCpus(), threads);
  options.workers = static_cast<int64_t>(threads);
  options.cacheBytes = {caches.l1Bytes, caches.l2Bytes, caches.l3Bytes};
  options.supply = [&](Attribute value, ShapedType type) { return inputs.supply(value, type); };
  options.print = [](StringRef) {};
  if (form.configure)
    form.configure(options);

  Machine machine(*form.program, options);
  Run run;
  try {
    form.run(machine, inputs);
  } catch (const Fault &fault) {
    run.fault = fault;
  } catch (const std::bad_alloc &) {
    run.fault.emplace(Fault::OutOfMemory, "there is not enough memory");
  }
  // Those that were made up belong to these inputs.
  for (Program *program : {form.program.get(), options.standIns})
    if (program)
      program->constants.clear();
  // A loop can turn out to be unfit for sampling when it is too late to run the rest of it.
  if (run.fault && run.fault->kind == Fault::Unsupported && options.samplingBudget > 0 &&
      machine.steps + machine.points > options.samplingBudget / 8)
    return execute(form, inputs, {options.stepLimit, 0, options.noiseSeed});
  run.observations = std::move(machine.observations);
  run.failedExpectations = std::move(machine.failedExpectations);
  run.firstPoison = machine.firstPoison;
  run.extent = {machine.steps,
                machine.points,
                machine.stepsSkipped,
                machine.sampledLoops,
                options.standIns != nullptr,
                options.samplingBudget > 0 && machine.steps > 0};
  // Checks of elements that the sample left out mean nothing.
  if (run.extent.isSampled() && !run.extent.hasStandIns)
    run.failedExpectations.clear();
  return run;
}

Verdict Subject::establish(const Form &form) {
  if (!tooLong.empty())
    return {Verdict::Skipped, tooLong};
  std::optional<Fault> failure;
  double leastNonFinite = HUGE_VAL;
  uint64_t spent = 0;
  for (int attempt = 0; attempt < (hasFailedByItself ? 1 : Inputs::kAttempts); ++attempt) {
    Baseline tried{form, std::make_unique<Inputs>(given, name, attempt), kFirstSamplingBudget};
    Run &run = tried.run;
    run = execute(form, *tried.inputs, {getStepLimit(), tried.samplingBudget});
    if (run.fault && run.fault->kind == Fault::Undefined && run.extent.isSampled())
      run = execute(form, *tried.inputs, {getStepLimit(), tried.samplingBudget = 0});
    spent += estimateTime(run.extent);
    bool canVaryFloats = tried.inputs->hasMadeUpFloats && attempt + 1 < Inputs::kFloatAttempts;

    if (run.fault) {
      failure = failure ? failure : run.fault;
      if (first || run.fault->kind >= Fault::Unsupported || spent > kSpareSteps ||
          !(canVaryFloats || tried.inputs->hasMadeUpIntegers))
        break;
      continue;
    }
    // Results that are mostly NaN would hide any fault.
    int64_t nonFinite = 0;
    int64_t count = 1;
    for (const Observation &observation : run.observations) {
      nonFinite += tried.expected.emplace_back(observation.value).countNonFinite();
      count += observation.value.count();
    }
    double share = static_cast<double>(nonFinite) / static_cast<double>(count);
    if (share < leastNonFinite) {
      leastNonFinite = share;
      first = std::move(tried);
    }
    if (share < 0.25 || !canVaryFloats)
      break;
  }

  if (first) {
    const Extent &extent = first->run.extent;
    mostWork = extent.steps + extent.stepsSkipped + extent.points;
    if (ownFailure.empty() && !first->run.failedExpectations.empty())
      ownFailure = first->run.failedExpectations.front();
    return {.kind = Verdict::First, .extent = extent};
  }
  if (failure->kind == Fault::OutOfSteps)
    tooLong = "an earlier form did not end within the step limit";
  if (failure->kind >= Fault::Unsupported)
    return {Verdict::Skipped, failure->describe()};
  hasFailedByItself = true;
  if (ownFailure.empty())
    ownFailure = failure->describe();
  return {Verdict::FailsByItself, failure->describe()};
}

/// For each of the first observations, the one of `run` that stands for it.
std::vector<std::optional<Array>> Subject::match(const Run &run) const {
  llvm::StringMap<std::vector<Array>> found;
  for (const Observation &observation : run.observations)
    found[observation.name].push_back(observation.value);
  llvm::StringMap<std::vector<size_t>> places;
  for (auto [i, observation] : llvm::enumerate(first->run.observations))
    places[observation.name].push_back(i);

  std::vector<std::optional<Array>> matched(first->expected.size());
  for (const auto &[key, wanted] : places) {
    ArrayRef<Array> values = found[key];
    if (values.size() == wanted.size()) {
      for (auto [place, value] : llvm::zip(wanted, values))
        matched[place] = value;
    } else if (!values.empty() &&
               llvm::all_equal(llvm::map_range(values, [](auto &v) { return v.element.type; }))) {
      // A pass may print a vector piece by piece. Then the last takes all that is left.
      Array all = concatenate(values);
      int64_t start = 0;
      for (size_t place : wanted) {
        int64_t left = all.count() - start;
        int64_t count = std::min(left, first->expected[place].value.count());
        matched[place] = all.slice(start, place == wanted.back() ? left : count);
        start += count;
      }
    }
  }
  return matched;
}

/// Reruns the first form with noise, unless a mismatch has outlasted enough such runs.
bool Subject::addNoisyRun(double wrongShare) {
  constexpr int kLeastRuns = 3;
  constexpr int kMostCostlyRuns = 24;
  constexpr int kMostRuns = 64;
  constexpr double kGrossShare = 0.01;
  int runs = first->noisyRuns;
  bool isCheap = runs * estimateTime(first->run.extent) < kSpareSteps / 4;
  if (runs >= (isCheap ? kMostRuns : wrongShare < kGrossShare ? kMostCostlyRuns : kLeastRuns))
    return false;
  Run run =
      execute(first->form, *first->inputs,
              {getStepLimit(), first->samplingBudget, static_cast<uint64_t>(++first->noisyRuns)});
  first->failsChecksWithNoise |= !run.failedExpectations.empty();
  for (auto [expected, noisy] : llvm::zip(first->expected, match(run)))
    if (noisy && expected.hasElementsLike(*noisy) && noisy->count() == expected.value.count())
      expected.widen(*noisy);
  return true;
}

/// With the same sample, a form that writes less and nothing new has lost stores.
void Subject::findDroppedStores(Verdict &verdict) const {
  if (!lastRight || lastRight->comparisons.empty() ||
      lastRight->extent.sampledLoops != verdict.extent.sampledLoops)
    return;
  auto pairs = llvm::zip(verdict.comparisons, lastRight->comparisons);
  if (llvm::any_of(pairs,
                   [](auto p) { return std::get<0>(p).checked.test(std::get<1>(p).checked); }))
    return;
  for (auto [now, before] : pairs) {
    llvm::BitVector lost = now.undefined;
    now.wrong |= (lost &= before.checked);
  }
}

void Subject::describeWrong(Verdict &verdict, ArrayRef<std::optional<Array>> found) const {
  for (auto [expected, observation, actual, comparison] :
       llvm::zip(first->expected, first->run.observations, found, verdict.comparisons)) {
    if (comparison.wrong.none())
      continue;
    verdict.kind = Verdict::Wrong;
    verdict.reason = observation.name + " differs in " + std::to_string(comparison.wrong.count()) +
                     " of " + std::to_string(expected.value.count()) +
                     " elements: " + expected.describe(*actual, comparison.wrong.find_first());
    verdict.map = expected.drawMap(comparison);
    return;
  }
}

Verdict Subject::compare(const Run &run) {
  Verdict verdict{.extent = run.extent};
  std::vector<std::optional<Array>> found = match(run);
  for (auto [expected, observation, actual] :
       llvm::zip(first->expected, first->run.observations, found)) {
    if (actual && !expected.hasElementsLike(*actual)) {
      if (isResultName(observation.name))
        return {Verdict::Incomparable};
      actual.reset();
    }
    if (actual && actual->count() != expected.value.count())
      return {.kind = Verdict::Wrong,
              .reason = observation.name + " has the shape [" + formatShape(actual->sizes) +
                        "], not [" + formatShape(expected.value.sizes) + "]",
              .extent = run.extent};
  }

  verdict.comparisons.resize(found.size());
  auto total = [&](llvm::BitVector Comparison::*set) {
    size_t count = 0;
    for (const Comparison &comparison : verdict.comparisons)
      count += (comparison.*set).count();
    return static_cast<double>(count);
  };
  // A check that rounding alone can fail blames no pass, if the values that it saw are right.
  bool hasAllValues = llvm::all_of(found, [](auto &value) { return value.has_value(); });
  auto failsNewCheck = [&] {
    return !run.failedExpectations.empty() && first->run.failedExpectations.empty() &&
           !(hasAllValues && first->failsChecksWithNoise);
  };
  do {
    for (auto [comparison, expected, actual] :
         llvm::zip(verdict.comparisons, first->expected, found))
      if (actual && (comparison.wrong.empty() || comparison.wrong.any()))
        comparison = expected.compare(*actual);
  } while ((total(&Comparison::wrong) > 0 || (hasAllValues && failsNewCheck())) &&
           addNoisyRun(total(&Comparison::wrong) / total(&Comparison::checked)));

  if (run.extent.isSampled())
    findDroppedStores(verdict);
  else
    for (Comparison &comparison : verdict.comparisons)
      comparison.wrong |= comparison.undefined;
  verdict.kind = llvm::all_of(verdict.comparisons, std::mem_fn(&Comparison::hasEqualBits))
                     ? Verdict::Equal
                     : Verdict::Close;
  describeWrong(verdict, found);
  if (verdict.kind == Verdict::Wrong) {
    if (total(&Comparison::undefined) > 0 && !run.firstPoison.empty())
      verdict.reason += "; the first poison came from " + run.firstPoison;
    return verdict;
  }
  if (failsNewCheck())
    return {.kind = Verdict::Wrong, .reason = run.failedExpectations.front(), .extent = run.extent};
  if (total(&Comparison::checked) == 0 && total(&Comparison::undefined) > 0)
    return {.reason = "its sample has no element to compare", .extent = run.extent};
  hasBeenCompared |= total(&Comparison::checked) > 0;
  if (!run.extent.isSampled())
    verdict.comparisons.clear();
  return verdict;
}

Verdict Subject::check(const Form &form, bool maySample) {
  uint64_t endless =
      std::max(kLeastEndlessSteps, llvm::SaturatingMultiply(kEndlessFactor, mostWork));
  Run run = execute(form, *first->inputs,
                    {std::min(endless, getStepLimit()), maySample ? kSamplingBudget : 0});
  if (!run.fault)
    return compare(run);

  Fault::Kind kind = run.fault->kind;
  bool isEndless = kind == Fault::OutOfSteps && endless <= getStepLimit();
  bool isWrong = isEndless || (kind < Fault::Unsupported &&
                               (kind != Fault::Undefined || !run.extent.isSampled()));
  if (isEndless && run.extent.steps > 0)
    run.fault->message = "it has not ended after " + std::to_string(endless) +
                         " steps, where earlier snapshots needed at most " +
                         std::to_string(mostWork);
  return {.kind = isWrong ? Verdict::Wrong : Verdict::Skipped,
          .reason = run.fault->describe(),
          .sourceLine = getSourceLine(run.fault->op),
          .extent = run.extent};
}

std::shared_ptr<const Verdict> Subject::judge(const Form &form) {
  std::shared_ptr<const Verdict> &known = verdicts[form.fingerprint];
  if (known) {
    hasBeenCompared |= known->isRight();
  } else if (!first) {
    known = std::make_shared<Verdict>(establish(form));
  } else {
    Verdict verdict = check(form, /*maySample=*/true);
    if (verdict.kind == Verdict::Incomparable) {
      restart();
      return judge(form);
    }
    // Sampling must not be what raised an alarm, or what left nothing to compare.
    bool isFault = verdict.kind == Verdict::Wrong && verdict.comparisons.empty();
    if (!verdict.isRight() && !isFault && canComplete(verdict.extent))
      if (Verdict full = check(form, /*maySample=*/false); full.kind != Verdict::Skipped)
        verdict = std::move(full);
    known = std::make_shared<Verdict>(std::move(verdict));
  }
  if (known->isRight()) {
    lastRight = known;
    const Extent &extent = known->extent;
    mostWork = std::max(mostWork, extent.steps + extent.stepsSkipped + extent.points);
  }
  return known;
}

} // namespace stepwell::sim
