// stepwell-bench-worker JOB --NAME=VALUE...: holds one contender, and times it on request.
//
// It answers each line of standard input with one line:
//   describe            the job's variant and version, with a tab between them
//   time CALLS SAMPLES  for each sample, the seconds per call
//   save FILE           nothing, once the result's bytes are in the file
//   memory              the peak resident bytes, above those of the idle process

#include "bench/worker/Clock.h"
#include "bench/worker/Job.h"

#include <csignal>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <sys/prctl.h>

using namespace stepwell::bench;

static Job makeJob(const std::string &name, const Setup &setup) {
  const std::map<std::string, Job (*)(const Setup &)> makers = {
      {"stepwell", makeStepwell},
      {"openblas-gemm", makeOpenBlasGemm},
      {"openblas-gemv", makeOpenBlasGemv},
      {"onednn-gemm", makeOneDnnGemm},
      {"onednn-matmul", makeOneDnnMatmul},
      {"onednn-reordered", makeOneDnnReordered},
      {"onednn-mlp", makeOneDnnMlp},
      {"onednn-convolution", makeOneDnnConvolution},
      {"onednn-softmax", makeOneDnnSoftmax},
      {"onednn-layer-norm", makeOneDnnLayerNorm},
      {"onednn-attention", makeOneDnnAttention},
      {"onednn-quantized", makeOneDnnQuantized},
      {"copy", makeCopy},
      {"fma-peak", makeFmaPeak},
      {"read", makeRead},
  };
  auto found = makers.find(name);
  if (found == makers.end())
    throw std::runtime_error("there is no job called " + name);
  return found->second(setup);
}

static int64_t statusBytes(const std::string &field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);)
    if (line.starts_with(field))
      return std::stoll(line.substr(field.size())) * 1024;
  throw std::runtime_error("/proc/self/status has no " + field);
}

/// What our own rounding of buffers to huge pages costs, which is no fault of the contender.
static int64_t paddingBytes(const Setup &setup) {
  size_t bytes = setup.result.padding();
  for (const Operand &operand : setup.operands)
    bytes += operand.buffer.padding();
  return bytes;
}

static double timeCalls(const Job &job, int64_t calls) {
  if (!job.ownClock)
    return secondsPerCall(job.call, calls);
  double start = job.ownClock();
  secondsPerCall(job.call, calls);
  return (job.ownClock() - start) / calls;
}

static void serve(const Job &job, const Setup &setup, int64_t idleBytes) {
  for (std::string request; std::cin >> request; std::cout << '\n' << std::flush) {
    if (request == "describe") {
      std::cout << job.variant << '\t' << job.version;
    } else if (int64_t calls = 0, samples = 0; request == "time" && std::cin >> calls >> samples) {
      for (int64_t sample = 0; sample < samples; ++sample)
        std::cout << timeCalls(job, calls) << ' ';
    } else if (std::string path; request == "save" && std::getline(std::cin >> std::ws, path)) {
      setup.result.write(path);
    } else if (request == "memory") {
      std::cout << statusBytes("VmHWM:") - idleBytes - paddingBytes(setup);
    } else {
      throw std::runtime_error("cannot understand the request " + request);
    }
  }
}

int main(int argc, char **argv) try {
  // A stopped process would not notice its input close, and would stay for ever.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (argc < 2)
    throw std::runtime_error("this program is started by bench/run");
  int64_t idleBytes = statusBytes("VmRSS:");
  Setup setup({argv + 2, argv + argc});
  serve(makeJob(argv[1], setup), setup, idleBytes);
  return 0;
} catch (const std::exception &error) {
  std::cerr << "stepwell-bench-worker: error: " << error.what() << '\n';
  return 1;
}
