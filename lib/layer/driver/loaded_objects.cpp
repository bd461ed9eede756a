#include "layer/driver/loaded_objects.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace capgraph::detail {
namespace {

const void* at(ElfW(Addr) address) {
  return reinterpret_cast<const void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

template <class Match>
    const ElfW(Phdr) * find_segment(const dl_phdr_info& info, ElfW(Word) type, Match match) {
  const ElfW(Phdr)* const end = info.dlpi_phdr + info.dlpi_phnum;
  const ElfW(Phdr)* const found = std::find_if(info.dlpi_phdr, end, [&](const auto& segment) {
    return segment.p_type == type && match(segment);
  });
  return found != end ? found : nullptr;
}

}  // namespace

std::string_view LoadedObject::file_name() const noexcept {
  const std::string_view whole = path();
  return whole.substr(whole.rfind('/') + 1);
}

bool LoadedObject::contains(const void* address) const noexcept {
  return find_segment(info_, PT_LOAD, [&](const auto& segment) {
           return reinterpret_cast<ElfW(Addr)>(address) - info_.dlpi_addr - segment.p_vaddr <
                  segment.p_memsz;
         }) != nullptr;
}

bool LoadedObject::mentions(std::string_view text) const noexcept {
  return find_segment(info_, PT_LOAD, [&](const auto& segment) {
           return (segment.p_flags & (PF_R | PF_W)) == PF_R &&
                  memmem(at(info_.dlpi_addr + segment.p_vaddr), segment.p_filesz, text.data(),
                         text.size()) != nullptr;
         }) != nullptr;
}

const void* LoadedObject::dynamic_entry(ElfW(Sxword) tag) const noexcept {
  const auto* const segment = find_segment(info_, PT_DYNAMIC, [](const auto&) { return true; });
  if (segment == nullptr) return nullptr;
  for (const auto* entry = static_cast<const ElfW(Dyn)*>(at(info_.dlpi_addr + segment->p_vaddr));
       entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != tag) continue;
    // The loader turns these into addresses, unless the section is read-only.
    const ElfW(Addr) value = entry->d_un.d_ptr;
    return at(contains(at(value)) ? value : info_.dlpi_addr + value);
  }
  return nullptr;
}

std::vector<std::string> LoadedObject::driver_like_imports() const {
  const auto* const symbols = static_cast<const ElfW(Sym)*>(dynamic_entry(DT_SYMTAB));
  const auto* const names = static_cast<const char*>(dynamic_entry(DT_STRTAB));
  // The second word of the old table counts all symbols. That of the GNU one counts those that it
  // doesn't hash, which are the undefined ones.
  const void* table = dynamic_entry(DT_HASH);
  if (table == nullptr) table = dynamic_entry(DT_GNU_HASH);
  std::vector<std::string> imports;
  if (symbols == nullptr || names == nullptr || table == nullptr) return imports;
  for (std::uint32_t i = 0; i < static_cast<const std::uint32_t*>(table)[1]; ++i) {
    if (symbols[i].st_shndx != SHN_UNDEF) continue;
    const char* const name = names + symbols[i].st_name;
    if (name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z') {
      imports.emplace_back(name);
    }
  }
  return imports;
}

unsigned long long count_loads() noexcept {
  unsigned long long loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* out) {
        *static_cast<unsigned long long*>(out) = info->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

bool is_in_library(const void* address, std::string_view prefix) noexcept {
  bool found = false;
  find_loaded_object([&](const LoadedObject& object) {
    return found = starts_with(object.file_name(), prefix) && object.contains(address);
  });
  return found;
}

}  // namespace capgraph::detail
