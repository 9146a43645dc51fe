// Opens a peer at run time, so that building needs neither its headers nor its library.

#ifndef STEPWELL_BENCH_WORKER_LIBRARY_H
#define STEPWELL_BENCH_WORKER_LIBRARY_H

#include <dlfcn.h>
#include <stdexcept>
#include <string>

namespace stepwell::bench {

class Library {
public:
  explicit Library(const std::string &path) : handle(dlopen(path.c_str(), RTLD_NOW)) {
    if (!handle)
      throw std::runtime_error(dlerror());
  }

  template <typename Signature>
  Signature *function(const char *name) const {
    void *symbol = dlsym(handle, name);
    if (!symbol)
      throw std::runtime_error(std::string("the library has no ") + name);
    return reinterpret_cast<Signature *>(symbol);
  }

private:
  void *handle;
};

} // namespace stepwell::bench

#endif // STEPWELL_BENCH_WORKER_LIBRARY_H
