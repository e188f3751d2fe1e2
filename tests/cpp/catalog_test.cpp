#include "policy/catalog.h"

#include <gtest/gtest.h>

namespace firkin {
namespace {

TEST(Catalog, EveryFileParsesAndEveryEntryIsFoundUnderItsOwnName) {
  const auto entries = all_entries();
  ASSERT_FALSE(entries.empty());
  for (const Entry* entry : entries)
    EXPECT_EQ(find_entry(entry->module, entry->name), entry) << entry->name;
}

TEST(Catalog, NamesAreExactPairs) {
  EXPECT_NE(find_entry("collections", "OrderedDict"), nullptr);
  EXPECT_EQ(find_entry("collections", "namedtuple"), nullptr);
  EXPECT_EQ(find_entry("collections.abc", "OrderedDict"), nullptr);
  EXPECT_EQ(find_entry("collections", "OrderedDict.fromkeys"), nullptr);
  EXPECT_EQ(find_entry("builtins.str", "lower"), nullptr);
}

}  // namespace
}  // namespace firkin
