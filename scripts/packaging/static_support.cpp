// What the portable programs need beside the ordinary build's objects.
#include <nss.h>
#include <search.h>

#include <utility>

// Debian has no static fmt, so this compiles the library's own definitions.
#include <fmt/format-inl.h>

template std::locale fmt::detail::locale_ref::get<std::locale>() const;
template fmt::detail::locale_ref::locale_ref(const std::locale&);
template auto fmt::detail::dragonbox::to_decimal(float) noexcept -> decimal_fp<float>;
template auto fmt::detail::dragonbox::to_decimal(double) noexcept -> decimal_fp<double>;
template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template char fmt::detail::decimal_point_impl<char>(locale_ref);
template void fmt::detail::buffer<char>::append(const char*, const char*);
template void fmt::detail::vformat_to(buffer<char>&, fmt::string_view, typename vformat_args<>::type, locale_ref);

// The static libraries of elfutils 0.192 call these and do not have them. A tree begins with its root, and we use no
// threads, so its lock is left alone.
extern "C" {
using Compare = int (*)(const void*, const void*);
[[gnu::weak]] void eu_search_tree_init(void** root) { *root = nullptr; }
[[gnu::weak]] void eu_search_tree_fini(void** root, void (*release)(void*)) {
  tdestroy(std::exchange(*root, nullptr), release);
}
[[gnu::weak]] void* eu_tsearch(const void* key, void** root, Compare compare) { return tsearch(key, root, compare); }
[[gnu::weak]] void* eu_tfind(const void* key, void** root, Compare compare) { return tfind(key, root, compare); }
[[gnu::weak]] void* eu_tdelete(const void* key, void** root, Compare compare) { return tdelete(key, root, compare); }
}

namespace {

/// A static glibc would load the machine's own modules for users and groups, which are for another glibc.
[[gnu::constructor]] void read_accounts_from_files() {
  for (const char* database : {"passwd", "group", "initgroups"}) __nss_configure_lookup(database, "files");
}

}  // namespace
