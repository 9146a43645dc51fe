// One line on a terminal that says what a long compile or search is doing.

#ifndef STEPWELL_TOOLS_PROGRESS_H
#define STEPWELL_TOOLS_PROGRESS_H

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace stepwell::tools {

/// It shows nothing for the first second, nor unless standard error is a terminal.
class Progress {
public:
  /// With a budget, it shows a bar too.
  explicit Progress(std::string activity = "compiling", double budgetSeconds = 0);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  /// Clears the line.
  ~Progress();

  void setStep(std::string_view name);

private:
  void show();

  std::string activity;
  double budgetSeconds;
  int terminal;
  std::mutex mutex;
  std::condition_variable ended;
  bool hasEnded = false;
  std::string step = "reading";
  std::thread thread;
};

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_PROGRESS_H
