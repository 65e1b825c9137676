#include "io/hdf5/imports.hpp"

#include <dlfcn.h>
#include <hdf5.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <map>
#include <span>

#include "core/error.hpp"
#include "support/files.hpp"

namespace halocline {
namespace {

void overwrite_slot(Elf64_Addr slot, void* value) {
  if (*std::bit_cast<void**>(slot) == value) return;
  const auto page = static_cast<Elf64_Addr>(sysconf(_SC_PAGESIZE));
  if (mprotect(std::bit_cast<void*>(slot / page * page), page, PROT_READ | PROT_WRITE) != 0)
    throw RunError("cannot have HDF5's writes checked: " + system_message());
  *std::bit_cast<void**>(slot) = value;
}

}  // namespace

// A library calls another's function through a slot that the loader fills, and its relocations list the
// slots.
void redirect_hdf5_import(const char* name, void* replacement) {
  Dl_info unused{};
  void* found = nullptr;
  if (dladdr1(reinterpret_cast<void*>(&H5open), &unused, &found, RTLD_DL_LINKMAP) == 0) return;
  const link_map& library = *static_cast<const link_map*>(found);
  std::map<Elf64_Sxword, Elf64_Xword> entries;
  for (const Elf64_Dyn* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry)
    entries[entry->d_tag] = entry->d_un.d_val;
  // On most processors the loader has added the library's own address already.
  const auto address = [&](Elf64_Sxword tag) {
    return entries[tag] + (entries[tag] < library.l_addr ? library.l_addr : 0);
  };
  const auto* symbols = std::bit_cast<const Elf64_Sym*>(address(DT_SYMTAB));
  const auto* names = std::bit_cast<const char*>(address(DT_STRTAB));
  for (const auto& [table, bytes] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    for (const Elf64_Rela& relocation :
         std::span(std::bit_cast<const Elf64_Rela*>(address(table)), entries[bytes] / sizeof(Elf64_Rela))) {
      if (std::strcmp(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name, name) == 0)
        overwrite_slot(library.l_addr + relocation.r_offset, replacement);
    }
  }
}

}  // namespace halocline
