#include "os/descriptor_table.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "os/file.h"

namespace jvmwatch {
namespace {

TEST(DescriptorTable, IdentifiesKinds) {
  const auto get_kind = [](int descriptor) { return identify_descriptor(FileDescriptor(descriptor).get())->kind; };
  EXPECT_EQ(get_kind(open("/proc/self/exe", O_RDONLY)), "file");
  EXPECT_EQ(get_kind(open("/", O_RDONLY)), "directory");
  EXPECT_EQ(get_kind(socket(AF_UNIX, SOCK_STREAM, 0)), "socket");
  EXPECT_EQ(get_kind(epoll_create1(0)), "epoll");
  EXPECT_EQ(get_kind(eventfd(0, 0)), "eventfd");
  EXPECT_FALSE(identify_descriptor(-1));
}

TEST(DescriptorTable, EstimatesAlternatingKindsFromFewProbes) {
  const int64_t initial_count = count_descriptors_by_kind()["eventfd"];
  std::vector<FileDescriptor> descriptors;
  for (int i = 0; i < 400; ++i) {
    descriptors.emplace_back(eventfd(0, 0));
    descriptors.emplace_back(epoll_create1(0));
  }
  EXPECT_EQ(count_descriptors_by_kind()["eventfd"], initial_count + 400);
  EXPECT_NEAR(count_descriptors_by_kind(256)["eventfd"], 400, 150);
}

}  // namespace
}  // namespace jvmwatch
