#include "loader.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "processor.hpp"
#include "quantilepath/instruction_set.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace quantilepath::dispatch {
namespace {

using FindCall = const void* (*)(const char*);

constexpr const char* kEntry = "quantilepath_find_call";

// `open_beside` loads a file from the folder of this library, and returns its entry.
#ifdef _WIN32

FindCall open_beside(const std::string& file) {
  constexpr DWORD kLongestPath = 32768;
  HMODULE self = nullptr;
  GetModuleHandleExA(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, kEntry,
      &self);
  std::wstring path(kLongestPath, L'\0');
  path.resize(GetModuleFileNameW(self, path.data(), kLongestPath));
  path.erase(path.find_last_of(L"\\/") + 1).append(file.begin(), file.end());
  const HMODULE library = LoadLibraryExW(path.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  const FARPROC entry = library == nullptr ? nullptr : GetProcAddress(library, kEntry);
  if (entry == nullptr) {
    throw std::runtime_error("cannot load " + file + ": error " + std::to_string(GetLastError()));
  }
  return reinterpret_cast<FindCall>(reinterpret_cast<void (*)()>(entry));
}

#else

FindCall open_beside(const std::string& file) {
  Dl_info self{};
  dladdr(kEntry, &self);
  std::string path = self.dli_fname;
  path.erase(path.find_last_of('/') + 1).append(file);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, kEntry);
  if (entry == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<FindCall>(entry);
}

#endif

std::string chosen_instruction_set() {
  const std::vector<std::string> supported = supported_instruction_sets();
  const char* wanted = std::getenv("QUANTILEPATH_INSTRUCTION_SET");
  if (wanted == nullptr || *wanted == '\0') return supported.back();
  if (std::find(supported.begin(), supported.end(), wanted) != supported.end()) return wanted;
  std::string names;
  for (const std::string& name : supported) names += (names.empty() ? "" : ", ") + name;
  throw std::runtime_error(std::string("QUANTILEPATH_INSTRUCTION_SET is '") + wanted +
                           "', but the installed builds that this processor runs are " + names);
}

}  // namespace

const void* find_call(const char* name) {
  static const FindCall find =
      open_beside("quantilepath_" + chosen_instruction_set() + QUANTILEPATH_MODULE_SUFFIX);
  const void* call = find(name);
  if (call == nullptr) throw std::runtime_error(std::string("the installed core lacks ") + name);
  return call;
}

}  // namespace quantilepath::dispatch

std::vector<std::string> quantilepath::supported_instruction_sets() {
  std::vector<std::string> names{"baseline"};
#ifdef QUANTILEPATH_HAS_AVX2
  if (dispatch::runs_avx2()) names.emplace_back("avx2");
#endif
#ifdef QUANTILEPATH_HAS_AVX512
  if (dispatch::runs_avx512()) names.emplace_back("avx512");
#endif
  return names;
}
