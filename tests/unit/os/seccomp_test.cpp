#include "os/seccomp.h"

#include <gmock/gmock.h>

namespace jvmwatch {
namespace {

SeccompStatus make_status(int64_t filter_count) { return {filter_count > 0, filter_count}; }

bool is_proven(int64_t self, int64_t at_start, int64_t parent, int64_t init) {
  return prove_fork_allowed({make_status(self), make_status(at_start), make_status(parent), make_status(init)})
      .has_value();
}

bool is_proven_as_init(const SeccompStatus& self, const SeccompStatus& at_start) {
  return prove_fork_allowed({.self = self, .self_at_start = at_start, .init = self, .is_init = true}).has_value();
}

TEST(Seccomp, ParsesStatus) {
  EXPECT_EQ(parse_seccomp_status("Name:\tjava\nCapEff:\t00000000a80425fb\nNoNewPrivs:\t0\nSeccomp:\t2\n"
                                 "Seccomp_filters:\t3\n"),
            (SeccompStatus{true, 3, false}));
  EXPECT_EQ(parse_seccomp_status("Name:\tjava\nCapEff:\t0000000000200000\nNoNewPrivs:\t0\nSeccomp:\t2\n"),
            (SeccompStatus{true, std::nullopt, true}));
  EXPECT_EQ(parse_seccomp_status("Name:\tjava\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n"),
            (SeccompStatus{false, std::nullopt, true}));
}

TEST(Seccomp, AcceptsNoFilterParentFilterAndRuntimeFilter) {
  EXPECT_TRUE(is_proven(0, 0, 0, 0));
  EXPECT_TRUE(is_proven(2, 2, 2, 0));
  EXPECT_TRUE(is_proven(1, 1, 0, 1));
  EXPECT_TRUE(is_proven_as_init(make_status(1), make_status(1)));
}

TEST(Seccomp, RejectsFilterOfLauncherOrApplication) {
  EXPECT_FALSE(is_proven(1, 1, 0, 0));
  EXPECT_FALSE(is_proven(2, 2, 1, 1));
  EXPECT_FALSE(is_proven(1, 0, 0, 1));
  EXPECT_FALSE(is_proven_as_init(make_status(2), make_status(2)));
  EXPECT_FALSE(is_proven_as_init(make_status(1), make_status(0)));
  EXPECT_THAT(prove_fork_allowed({make_status(2), make_status(1), std::nullopt, make_status(1)}).error(),
              testing::HasSubstr("is 2 in the JVM, 1 at its start, unknown in its parent and 1 in PID 1"));
  EXPECT_FALSE(prove_fork_allowed({}));
}

TEST(Seccomp, WithoutFilterCountAcceptsOnlyProcessThatCannotAddFilter) {
  const SeccompStatus unprivileged{.has_filter = true, .can_add_filter = false};
  const SeccompStatus no_new_privs{.has_filter = true, .can_add_filter = true};
  const SeccompStatus unfiltered;
  EXPECT_TRUE(prove_fork_allowed({unfiltered}));
  EXPECT_TRUE(is_proven_as_init(unprivileged, unprivileged));
  EXPECT_TRUE(prove_fork_allowed({unprivileged, unprivileged, unprivileged, unfiltered}));
  EXPECT_FALSE(prove_fork_allowed({unprivileged, unprivileged, unfiltered, unfiltered}));
  EXPECT_FALSE(prove_fork_allowed({no_new_privs, no_new_privs, no_new_privs, no_new_privs}));
}

}  // namespace
}  // namespace jvmwatch
