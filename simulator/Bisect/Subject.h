// One function or kernel: its first results, and the verdict on each later form of it.

#ifndef STEPWELL_SIMULATOR_BISECT_SUBJECT_H
#define STEPWELL_SIMULATOR_BISECT_SUBJECT_H

#include "simulator/Bisect/Bisection.h"
#include "simulator/Bisect/Data/Comparison.h"

namespace stepwell::sim {

/// How much of a form ran.
struct Extent {
  bool isSampled() const { return stepsSkipped > 0; }

  uint64_t steps = 0;
  uint64_t points = 0;
  uint64_t stepsSkipped = 0;
  std::vector<Sizes> sampledLoops;
  /// Whether an earlier form filled in what the sample left out, so that it looks complete.
  bool hasStandIns = false;
  /// Whether a long loop would have been sampled.
  bool maySample = false;
};

struct Verdict {
  enum Kind : uint8_t {
    Skipped,
    /// It faults, and no earlier form ran to its end.
    FailsByItself,
    /// Its results are those that later forms must give.
    First,
    Equal,
    /// Equal but for rounding.
    Close,
    Wrong,
    /// Its results have other element types than the first's.
    Incomparable,
  };

  bool isRight() const { return kind == First || kind == Equal || kind == Close; }
  /// Whether this form ran what `later`, which is wrong, got wrong, and got it right.
  bool vouchesAgainst(const Verdict &later) const;

  Kind kind = Skipped;
  std::string reason;
  /// Of a fault's op in the source, or zero.
  int64_t sourceLine = 0;
  std::string map;
  Extent extent;
  /// One for each of the first results. Empty after a fault, and for a complete and right run.
  std::vector<Comparison> comparisons;
};

class Subject {
public:
  Subject(Given &given, std::string name) : given(given), name(std::move(name)) {}

  /// Runs the next form, in a sample if it is large, unless it has been seen.
  std::shared_ptr<const Verdict> judge(const Form &form);
  /// Runs any form, once there are first results.
  Verdict check(const Form &form, bool maySample);
  /// Whether a form that was sampled can also be run in full.
  bool canComplete(const Extent &extent) const;
  /// Forgets all but whether it has been compared.
  void restart();

  /// The results of the first form that ran. Empty before that.
  std::vector<Observation> getFirstResults() const;
  std::string describeInputs() const { return first ? first->inputs->describe() : ""; }

  /// Whether any element has been compared, or a form has turned out to be unchanged.
  bool hasBeenCompared = false;
  /// What the subject got wrong before any pass can be blamed, such as a failed check.
  std::string ownFailure;

private:
  struct Run {
    std::optional<Fault> fault;
    std::vector<Observation> observations;
    std::vector<std::string> failedExpectations;
    std::string firstPoison;
    Extent extent;
  };
  struct Baseline {
    Form form;
    std::unique_ptr<Inputs> inputs;
    uint64_t samplingBudget = 0;
    Run run;
    std::vector<Expected> expected;
    int noisyRuns = 0;
    bool failsChecksWithNoise = false;
  };

  uint64_t getStepLimit() const;
  Run execute(const Form &form, Inputs &inputs, Options options) const;
  Verdict establish(const Form &form);
  std::vector<std::optional<Array>> match(const Run &run) const;
  Verdict compare(const Run &run);
  void findDroppedStores(Verdict &verdict) const;
  void describeWrong(Verdict &verdict, ArrayRef<std::optional<Array>> found) const;
  bool addNoisyRun(double wrongShare);

  Given &given;
  std::string name;
  std::optional<Baseline> first;
  bool hasFailedByItself = false;
  /// Unless empty, why no first form is worth waiting for.
  std::string tooLong;
  /// The most work that a right form has needed.
  uint64_t mostWork = 0;
  std::shared_ptr<const Verdict> lastRight;
  std::map<uint64_t, std::shared_ptr<const Verdict>> verdicts;
};

/// The line of the source that `op` came from, or zero.
int64_t getSourceLine(Operation *op);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_SUBJECT_H
