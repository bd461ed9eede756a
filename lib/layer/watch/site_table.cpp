#include "layer/watch/site_table.hpp"

#include "common/cancellation.hpp"
#include "common/hash.hpp"
#include "layer/driver/loaded_objects.hpp"

#include <array>
#include <climits>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>

namespace capgraph::detail {
namespace {

/// The last few are for sites with no stack.
constexpr std::size_t most_with_stack = std::tuple_size_v<decltype(CallSites::sites)> - 64;

struct LocatedFrame {
  std::string file;  ///< As the loader knows it.
  std::uint32_t address;
  std::uint32_t function;
};

/// It stops at code that is in no file. This takes the loader's lock, so it comes before the
/// table's.
std::vector<LocatedFrame> locate(const std::vector<ReturnAddress>& stack) {
  std::vector<LocatedFrame> frames;
  std::optional<LoadedObject> object;
  for (const ReturnAddress& frame : stack) {
    const auto* const code =
        reinterpret_cast<const void*>(frame.address - 1);  // NOLINT(*-int-to-ptr)
    if (!object || !object->contains(code)) object = object_at(code);
    if (!object || frame.address - object->base() > UINT32_MAX) break;
    frames.push_back({object->path(), static_cast<std::uint32_t>(frame.address - object->base()),
                      static_cast<std::uint32_t>(frame.function - object->base())});
  }
  return frames;
}

class Table {
 public:
  CallSite* find(CallSites& sites, const SiteKind& kind, const std::vector<ReturnAddress>& stack) {
    const std::size_t hash = hash_of(kind, stack);
    {
      const std::lock_guard lock(mutex_);
      if (const auto known = by_hash_.find(hash); known != by_hash_.end()) return known->second;
    }
    const std::vector<LocatedFrame> frames = locate(stack);
    const std::lock_guard lock(mutex_);
    if (sites.size() >= (stack.empty() ? sites.sites.size() : most_with_stack)) return nullptr;
    CallSite*& site = by_hash_[hash];
    if (site == nullptr) site = &add(sites, kind, frames);
    return site;
  }

 private:
  static std::size_t hash_of(const SiteKind& kind, const std::vector<ReturnAddress>& stack) {
    std::size_t hash = mix_bytes(0, stack.data(), stack.size() * sizeof(ReturnAddress));
    hash = mix(hash, reinterpret_cast<std::uintptr_t>(kind.entry));
    hash = mix(hash, reinterpret_cast<std::uintptr_t>(kind.cause));
    hash = mix(hash, static_cast<std::size_t>(kind.kind));
    return mix(mix(hash, static_cast<std::size_t>(kind.direction)), kind.waits ? 1 : 0);
  }

  CallSite& add(CallSites& sites, const SiteKind& kind, const std::vector<LocatedFrame>& frames) {
    CallSite& site = sites.sites[sites.size()];
    site.kind = kind.kind;
    site.waits = kind.waits;
    site.direction = kind.direction;
    site.runtime_name = keep_text(sites, kind.entry->runtime_name);
    site.driver_name = keep_text(sites, kind.entry->driver_name);
    site.cause = keep_text(sites, kind.cause != nullptr ? kind.cause : "");
    for (std::size_t i = 0; i < frames.size(); ++i) {
      site.frames[i] = {frames[i].address, frames[i].function, keep_path(sites, frames[i].file)};
    }
    site.depth = static_cast<std::uint16_t>(frames.size());
    ++sites.count;
    return site;
  }

  /// Without room, it gives the empty text.
  std::uint16_t keep_text(CallSites& sites, const std::string& text) {
    if (text.empty()) return 0;
    const auto [kept, is_new] = texts_.try_emplace(text);
    if (is_new && text.size() < sites.texts.size() - letters_) {
      text.copy(&sites.texts[letters_], text.size());
      kept->second = static_cast<std::uint16_t>(letters_);
      letters_ += text.size() + 1;
    }
    return kept->second;
  }

  /// Another process must be able to open it, from another directory.
  std::uint16_t keep_path(CallSites& sites, const std::string& file) {
    const auto [kept, is_new] = paths_.try_emplace(file);
    if (!is_new) return kept->second;
    const NoCancellation no_cancellation;
    std::vector<char> whole(PATH_MAX);
    const bool exists =
        realpath(file.empty() ? "/proc/self/exe" : file.c_str(), whole.data()) != nullptr;
    return kept->second = keep_text(sites, exists ? whole.data() : file);
  }

  std::mutex mutex_;
  std::unordered_map<std::size_t, CallSite*> by_hash_;
  std::map<std::string, std::uint16_t> texts_;
  std::map<std::string, std::uint16_t> paths_;
  std::size_t letters_ = 1;
};

}  // namespace

bool is_crowded(const CallSites& sites, CallKind kind) noexcept {
  return sites.size() > most_with_stack / (kind == CallKind::unheld ? 4 : 2);
}

CallSite* find_site(CallSites& sites, const SiteKind& kind,
                    const std::vector<ReturnAddress>& stack) {
  static auto& table = *new Table;
  CallSite* const site = table.find(sites, kind, stack);
  return site != nullptr ? site : table.find(sites, kind, {});
}

}  // namespace capgraph::detail
