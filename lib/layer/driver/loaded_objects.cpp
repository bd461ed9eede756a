#include "layer/driver/loaded_objects.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace capgraph::detail {
namespace {

#if defined(__x86_64__)
constexpr unsigned call_slot = R_X86_64_JUMP_SLOT;
constexpr unsigned address_slot = R_X86_64_GLOB_DAT;
constexpr unsigned data_word = R_X86_64_64;
constexpr unsigned copied_variable = R_X86_64_COPY;
#else
constexpr unsigned call_slot = R_AARCH64_JUMP_SLOT;
constexpr unsigned address_slot = R_AARCH64_GLOB_DAT;
constexpr unsigned data_word = R_AARCH64_ABS64;
constexpr unsigned copied_variable = R_AARCH64_COPY;
#endif

void* at(ElfW(Addr) address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// The index of the symbol that matches, among those that a GNU hash table files with `name`; or 0.
template <class Match>
std::uint32_t search_gnu_table(const std::uint32_t* table, std::string_view name, Match matches) {
  std::uint32_t hash = 5381;
  for (const char letter : name) hash = (hash * 33) + static_cast<unsigned char>(letter);
  const std::uint32_t bucket_count = table[0];
  const std::uint32_t first_filed = table[1];
  const std::uint32_t* const buckets = table + 4 + (std::size_t{2} * table[2]);
  std::uint32_t index = bucket_count != 0 ? buckets[hash % bucket_count] : 0;
  for (; index != 0 && !matches(index); ++index) {
    // The lowest bit marks the end of a chain.
    if ((buckets[bucket_count + index - first_filed] & 1U) != 0) return 0;
  }
  return index;
}

}  // namespace

std::string_view LoadedObject::file_name() const noexcept {
  const std::string_view whole = path();
  return whole.substr(whole.rfind('/') + 1);
}

const LoadedObject::Segment* LoadedObject::segment_at(const void* address,
                                                      unsigned type) const noexcept {
  const Segment* const found = std::find_if(segments_, segments_ + count_, [&](const Segment& s) {
    return s.p_type == type &&
           reinterpret_cast<ElfW(Addr)>(address) - base_ - s.p_vaddr < s.p_memsz;
  });
  return found != segments_ + count_ ? found : nullptr;
}

bool LoadedObject::contains(const void* address) const noexcept {
  return segment_at(address, PT_LOAD) != nullptr;
}

const ElfW(Dyn) * LoadedObject::dynamic_section() const noexcept {
  static constexpr ElfW(Dyn) none{DT_NULL, {}};
  const Segment* const found = std::find_if(
      segments_, segments_ + count_, [](const Segment& s) { return s.p_type == PT_DYNAMIC; });
  return found != segments_ + count_ ? static_cast<const ElfW(Dyn)*>(at(base_ + found->p_vaddr))
                                     : &none;
}

std::size_t LoadedObject::number(int tag) const noexcept {
  const auto* entry = dynamic_section();
  while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

template <class T>
const T* LoadedObject::table(int tag) const noexcept {
  // The loader turns these into addresses, unless the section is read-only.
  const std::size_t value = number(tag);
  return value == 0 ? nullptr
                    : static_cast<const T*>(at(contains(at(value)) ? value : base_ + value));
}

std::string_view LoadedObject::soname() const noexcept {
  const std::size_t offset = number(DT_SONAME);
  return offset != 0 ? table<char>(DT_STRTAB) + offset : file_name();
}

bool LoadedObject::is_driver() const noexcept { return starts_with(soname(), "libcuda.so"); }

bool LoadedObject::is_layer() const noexcept { return contains(&call_slot); }

void* LoadedObject::definition(const char* symbol) const noexcept {
  const auto* const symbols = table<Symbol>(DT_SYMTAB);
  const char* const names = table<char>(DT_STRTAB);
  const auto matches = [&](std::uint32_t i) {
    return symbols[i].st_shndx != SHN_UNDEF && std::strcmp(names + symbols[i].st_name, symbol) == 0;
  };
  std::uint32_t index = 0;
  if (const auto* const gnu = table<std::uint32_t>(DT_GNU_HASH)) {
    index = search_gnu_table(gnu, symbol, matches);
  } else if (const auto* const old = table<std::uint32_t>(DT_HASH)) {
    // Its second word counts the symbols.
    for (index = old[1] - 1; index != 0 && !matches(index);) --index;
  }
  return index != 0 ? at(base_ + symbols[index].st_value) : nullptr;
}

std::vector<std::string_view> LoadedObject::needed() const {
  std::vector<std::string_view> names;
  for (const auto* entry = dynamic_section(); entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED) names.emplace_back(table<char>(DT_STRTAB) + entry->d_un.d_val);
  }
  return names;
}

bool LoadedObject::is_called(std::string_view name) const noexcept {
  name = name.substr(name.rfind('/') + 1);
  return name == soname() || name == file_name();
}

bool LoadedObject::has_copy_of(const LoadedObject& owner, void** slot) const noexcept {
  // The rest of that segment is zeros, and takes up no addresses.
  if (const Segment* const image = owner.segment_at(static_cast<void*>(slot), PT_TLS)) {
    if (reinterpret_cast<ElfW(Addr)>(slot) - owner.base_ - image->p_vaddr < image->p_filesz) {
      return true;
    }
  }
  const Tables tables = read_tables();
  return std::any_of(
      tables.data.first, tables.data.first + tables.data.count, [&](const Relocation& relocation) {
        if (ELF64_R_TYPE(relocation.r_info) != copied_variable) return false;
        const Symbol& symbol = tables.symbols[ELF64_R_SYM(relocation.r_info)];
        const auto original =
            reinterpret_cast<ElfW(Addr)>(owner.definition(tables.names + symbol.st_name));
        return owner.identity() != identity() &&
               reinterpret_cast<ElfW(Addr)>(slot) - original < symbol.st_size;
      });
}

LoadedObject::Tables LoadedObject::read_tables() const noexcept {
  // Those that name no symbol come first, and are by far the most.
  const std::size_t relative = number(DT_RELACOUNT);
  return {
      table<Symbol>(DT_SYMTAB),
      table<char>(DT_STRTAB),
      {table<Relocation>(DT_RELA) + relative, (number(DT_RELASZ) / sizeof(Relocation)) - relative},
      {table<Relocation>(DT_JMPREL), number(DT_PLTRELSZ) / sizeof(Relocation)}};
}

std::optional<LoadedObject::Reference> LoadedObject::reference_of(
    const Relocation& relocation, const Tables& tables) const noexcept {
  const auto type = ELF64_R_TYPE(relocation.r_info);
  if (type != call_slot && type != address_slot && type != data_word) return std::nullopt;
  return Reference{tables.names + tables.symbols[ELF64_R_SYM(relocation.r_info)].st_name,
                   static_cast<void**>(at(base_ + relocation.r_offset)), type == call_slot};
}

bool LoadedObject::write(void** slot, void* value) const noexcept {
  const auto page_size = static_cast<std::size_t>(getpagesize());
  const ElfW(Addr) page = reinterpret_cast<ElfW(Addr)>(slot) / page_size * page_size;
  const unsigned flags = segment_at(static_cast<void*>(slot), PT_LOAD)->p_flags;
  // The loader protects the pages that end within this segment.
  const bool writable =
      (flags & PF_W) != 0 && segment_at(at(page + page_size - 1), PT_GNU_RELRO) == nullptr;
  const int protection = PROT_READ | ((flags & PF_X) != 0 ? PROT_EXEC : 0);
  if (!writable && mprotect(at(page), page_size, protection | PROT_WRITE) != 0) return false;
  std::memcpy(static_cast<void*>(slot), static_cast<void*>(&value), sizeof value);
  if (!writable) mprotect(at(page), page_size, protection);
  return true;
}

std::vector<LoadedObject> loaded_objects() {
  // Nothing may be thrown through the loader, which would keep its lock.
  for (std::size_t room = 64;; room *= 4) {
    std::vector<LoadedObject> objects;
    objects.reserve(room);
    if (!find_loaded_object([&](const LoadedObject& object) {
          objects.push_back(object);
          return objects.size() == room;
        })) {
      return objects;
    }
  }
}

std::optional<LoadedObject> object_at(const void* address) noexcept {
  return find_loaded_object([&](const LoadedObject& object) { return object.contains(address); });
}

std::optional<LoadedObject> first_to_define(const char* symbol) noexcept {
  return find_loaded_object(
      [&](const LoadedObject& object) { return object.definition(symbol) != nullptr; });
}

LoadCounts count_loads() noexcept {
  const NoFork no_fork;
  LoadCounts counts{};
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* out) {
        *static_cast<LoadCounts*>(out) = {info->dlpi_adds, info->dlpi_subs};
        return 1;
      },
      &counts);
  return counts;
}

bool is_in_library(const void* address, std::string_view prefix) noexcept {
  return find_loaded_object([&](const LoadedObject& object) {
           return starts_with(object.file_name(), prefix) && object.contains(address);
         })
      .has_value();
}

}  // namespace capgraph::detail
