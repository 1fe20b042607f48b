#include "rank/pmix_client.hpp"

#include "base/error.hpp"

#ifdef SHOAL_PMIX_FOLDER

#include <dlfcn.h>
#include <pmix.h>

#include <cstdlib>
#include <cstring>

#include "base/words.hpp"

namespace shoal::rank {
namespace {

// It is never unloaded, because it leaves destructors for thread-local data behind.
void* load_libpmix() {
  const std::string name = "libpmix.so.2";
  if (void* const library = ::dlopen(name.c_str(), RTLD_NOW)) return library;
  const std::string cause = ::dlerror();
  void* const library = ::dlopen((SHOAL_PMIX_FOLDER "/" + name).c_str(), RTLD_NOW);
  if (!library) fail(ErrorClass::other, "cannot load PMIx: {}", printable(cause));
  return library;
}

template <class Function>
Function* pmix_function(void* library, const char* name) {
  void* const function = ::dlsym(library, name);
  if (!function) fail(ErrorClass::other, "libpmix has no {}", name);
  return reinterpret_cast<Function*>(function);
}

// PMIx's macros call into the library, so values are built and freed by hand.
struct FreePmixValue {
  void operator()(pmix_value_t* value) const {
    if (value->type == PMIX_STRING) std::free(value->data.string);
    if (value->type == PMIX_BYTE_OBJECT) std::free(value->data.bo.bytes);
    std::free(value);
  }
};

class LoadedPmixClient final : public PmixClient {
 public:
  LoadedPmixClient() { check(init_(&self_, nullptr, 0), "PMIx_Init"); }
  ~LoadedPmixClient() override { finalize_(nullptr, 0); }

  std::uint32_t rank() const override { return self_.rank; }
  std::uint32_t size() const override { return number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE); }
  std::string host_of(std::uint32_t rank) const override { return get(rank, PMIX_HOSTNAME); }
  std::uint32_t application_of(std::uint32_t rank) const override {
    return number(rank, PMIX_APPNUM);
  }

  std::vector<std::uint32_t> ranks_on_this_host() const override {
    std::vector<std::uint32_t> ranks;
    for (const std::string& word : split(get(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS), ",")) {
      ranks.push_back(parse_number(word, 0, UINT32_MAX));
    }
    return ranks;
  }

  void put(Scope scope, const std::string& key, const std::string& bytes) override {
    pmix_value_t value{};
    value.type = PMIX_BYTE_OBJECT;
    value.data.bo = {const_cast<char*>(bytes.data()), bytes.size()};
    check(put_(scope == Scope::host ? PMIX_LOCAL : PMIX_GLOBAL, key.c_str(), &value), "PMIx_Put");
  }

  void fence() override {
    check(commit_(), "PMIx_Commit");
    pmix_info_t collect{};
    std::memcpy(collect.key, PMIX_COLLECT_DATA, sizeof PMIX_COLLECT_DATA);
    collect.value.type = PMIX_BOOL;
    collect.value.data.flag = true;
    check(fence_(nullptr, 0, &collect, 1), "waiting for the other tasks to call MPI_Init");
  }

  std::string get(std::uint32_t rank, const std::string& key) const override {
    const Value value = value_of(rank, key);
    if (value->type == PMIX_STRING) return value->data.string;
    if (value->type == PMIX_BYTE_OBJECT) return {value->data.bo.bytes, value->data.bo.size};
    fail(ErrorClass::other, "PMIx has no text for {}", key);
  }

  void abort(int status) override { abort_(status, "MPI_Init has failed", nullptr, 0); }

 private:
  using Value = std::unique_ptr<pmix_value_t, FreePmixValue>;

  void check(pmix_status_t status, std::string_view attempt) const {
    if (status != PMIX_SUCCESS) fail(ErrorClass::other, "{}: {}", attempt, error_string_(status));
  }

  Value value_of(std::uint32_t rank, const std::string& key) const {
    pmix_proc_t process = self_;
    process.rank = rank;
    pmix_value_t* value = nullptr;
    const pmix_status_t status = get_(&process, key.c_str(), nullptr, 0, &value);
    if (status == PMIX_ERR_NOT_FOUND) {
      fail(ErrorClass::other, "PMIx has no {}, as when a task has already run an MPI program", key);
    }
    check(status, "PMIx_Get of " + key);
    return Value(value);
  }

  // Slurm gives an int where the standard has a uint32_t.
  std::uint32_t number(std::uint32_t rank, const char* key) const {
    const Value value = value_of(rank, key);
    if (value->type == PMIX_UINT32) return value->data.uint32;
    if (value->type == PMIX_INT) return value->data.integer;
    fail(ErrorClass::other, "PMIx has no number for {}", key);
  }

  void* const library_ = load_libpmix();
#define SHOAL_PMIX_FUNCTION(member, name) \
  decltype(name)* const member = pmix_function<decltype(name)>(library_, #name)
  SHOAL_PMIX_FUNCTION(init_, PMIx_Init);
  SHOAL_PMIX_FUNCTION(finalize_, PMIx_Finalize);
  SHOAL_PMIX_FUNCTION(put_, PMIx_Put);
  SHOAL_PMIX_FUNCTION(commit_, PMIx_Commit);
  SHOAL_PMIX_FUNCTION(fence_, PMIx_Fence);
  SHOAL_PMIX_FUNCTION(get_, PMIx_Get);
  SHOAL_PMIX_FUNCTION(abort_, PMIx_Abort);
  SHOAL_PMIX_FUNCTION(error_string_, PMIx_Error_string);
#undef SHOAL_PMIX_FUNCTION
  pmix_proc_t self_{};
};

}  // namespace

std::unique_ptr<PmixClient> PmixClient::connect() { return std::make_unique<LoadedPmixClient>(); }

}  // namespace shoal::rank

#else

std::unique_ptr<shoal::rank::PmixClient> shoal::rank::PmixClient::connect() {
  fail(ErrorClass::other, "this Shoal was built without PMIx's headers (libpmix-dev)");
}

#endif
