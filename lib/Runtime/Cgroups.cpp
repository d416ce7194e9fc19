//===- Cgroups.cpp - The CPU quota of this process ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Cgroups.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

using namespace mlir::iu::runtime;

using Words = std::vector<std::string>;

/// Returns the text of a file, or none if it cannot be read.
static std::string readFile(const std::string &path) {
  std::string text;
  if (std::FILE *file = std::fopen(path.c_str(), "re")) {
    char block[4096];
    while (!std::feof(file) && !std::ferror(file))
      text.append(block, std::fread(block, 1, sizeof(block), file));
    std::fclose(file);
  }
  return text;
}

static Words split(std::string_view text, char separator) {
  Words words;
  for (size_t begin = 0; begin < text.size(); begin += words.back().size() + 1)
    words.emplace_back(text.substr(begin, text.find(separator, begin) - begin));
  return words;
}

static bool listsCpu(const std::string &controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// Undoes the escapes of `mountinfo`, such as `\040` for a space.
static std::string unescape(std::string path) {
  for (size_t i = 0; (i = path.find('\\', i)) != std::string::npos; ++i)
    path.replace(i, 4, 1,
                 char(std::strtol(path.substr(i + 1, 3).c_str(), nullptr, 8)));
  return path;
}

/// Returns the path of this process's group, in version 2's hierarchy or in
/// that of version 1's `cpu` controller.
static std::optional<std::string> findGroup(const std::string &root,
                                            bool isVersion2) {
  // A line is `number:controllers:path`.
  for (const std::string &line :
       split(readFile(root + "/proc/self/cgroup"), '\n')) {
    Words fields = split(line, ':');
    if (fields.size() >= 3 &&
        (isVersion2 ? fields[1].empty() : listsCpu(fields[1])))
      return line.substr(fields[0].size() + fields[1].size() + 2);
  }
  return std::nullopt;
}

/// Returns the quota of one group. Without one, its files say `max` or -1.
static std::optional<int64_t> readQuota(const std::string &folder,
                                        bool isVersion2) {
  std::string text = isVersion2 ? readFile(folder + "/cpu.max")
                                : readFile(folder + "/cpu.cfs_quota_us") + " " +
                                      readFile(folder + "/cpu.cfs_period_us");
  char *rest = nullptr;
  int64_t time = std::strtoll(text.c_str(), &rest, 10);
  int64_t period = std::strtoll(rest, nullptr, 10);
  if (time <= 0 || period <= 0)
    return std::nullopt;
  return ((time - 1) / period) + 1;
}

std::optional<int64_t> mlir::iu::runtime::getCpuQuota(const std::string &root) {
  std::optional<int64_t> least;
  // A line is `id parent device top point ... - type source options`, where
  // `top` is the group that is mounted at `point`.
  for (const std::string &line :
       split(readFile(root + "/proc/self/mountinfo"), '\n')) {
    Words fields = split(line, ' ');
    if (fields.size() < 10)
      continue;
    const std::string &type = fields[fields.size() - 3];
    bool isVersion2 = type == "cgroup2";
    if (!isVersion2 && (type != "cgroup" || !listsCpu(fields.back())))
      continue;
    std::optional<std::string> group = findGroup(root, isVersion2);
    std::string top = fields[3] == "/" ? "" : unescape(fields[3]);
    if (!group || (*group + "/").rfind(top + "/", 0) != 0)
      continue;

    std::string folder = root + unescape(fields[4]);
    for (const std::string &name :
         split(group->substr(top.size()) + "/", '/')) {
      folder += "/" + name;
      if (std::optional<int64_t> quota = readQuota(folder, isVersion2))
        least = std::min(least.value_or(*quota), *quota);
    }
  }
  return least;
}
