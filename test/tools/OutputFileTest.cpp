// Atomic replacement of files.

#include "tools/OutputFile.h"

#include "test/tools/Values.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <iterator>

namespace stepwell::tools {
namespace {

namespace fs = std::filesystem;

class OutputFileTest : public testing::Test {
protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "stepwell-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
    path = folder / "out";
  }
  void TearDown() override { fs::remove_all(folder); }

  static void put(const fs::path &file, std::string_view bytes,
                  OutputFile::Mode mode = OutputFile::Mode::Replace) {
    OutputFile output(file, mode);
    output.write(bytes);
    output.commit();
  }
  std::string contents() const { return InputFile::open(path).readToEnd(); }
  auto entries() const { return std::distance(fs::directory_iterator(folder), {}); }

  fs::path folder;
  fs::path path;
};

TEST_F(OutputFileTest, ChangesNothingWithoutACommit) {
  put(path, "old");
  for (auto mode : {OutputFile::Mode::Replace, OutputFile::Mode::Append}) {
    OutputFile output(path, mode);
    output.write("new");
    output.flush();
    EXPECT_EQ(contents(), "old");
  }
  EXPECT_EQ(contents(), "old");
  EXPECT_EQ(entries(), 1);
}

TEST_F(OutputFileTest, ReplacesAndAppends) {
  put(path, "a long one", OutputFile::Mode::Append);
  put(path, "short");
  put(path, "er", OutputFile::Mode::Append);
  EXPECT_EQ(contents(), "shorter");
  EXPECT_EQ(entries(), 1);
}

TEST_F(OutputFileTest, KeepsPermissions) {
  put(path, "old");
  fs::permissions(path, fs::perms::owner_all);
  put(path, "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
}

TEST_F(OutputFileTest, WritesThroughAChainOfLinksToAFileNotYetThere) {
  fs::create_symlink("out", folder / "inner");
  fs::create_symlink(folder / "inner", folder / "outer");
  EXPECT_TRUE(replacesFile(folder / "outer", folder / "." / "out"));
  put(folder / "outer", "new");
  EXPECT_EQ(contents(), "new");
  EXPECT_TRUE(fs::is_symlink(folder / "outer") && fs::is_symlink(folder / "inner"));
}

TEST_F(OutputFileTest, TakesTheLongestName) {
  path = folder / std::string(255, 'n');
  put(path, "new");
  EXPECT_EQ(contents(), "new");
}

TEST_F(OutputFileTest, RefusesWhatCannotBeAFile) {
  fs::create_symlink("out", path);
  for (const fs::path &bad : {folder, folder / "missing" / "out", folder / "missing/", path})
    EXPECT_TRUE(
        errorOf([&] { put(bad, "new"); }).starts_with("cannot write " + quote(bad.native())))
        << bad;
  EXPECT_EQ(entries(), 1);
}

} // namespace
} // namespace stepwell::tools
