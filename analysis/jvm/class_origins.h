#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "jvmwatch/v1/allocations.pb.h"

namespace jvmwatch {

// The JDK's launcher keeps the main class in this static field.
constexpr std::string_view kLauncherClass = "sun.launcher.LauncherHelper";
constexpr char kMainClassField[] = "appClass";

// The one definition of application code. A class outside the JDK is the application's if it is
// - deployed: in WEB-INF/classes or BOOT-INF/classes, or in a file that is an argument of the main class;
// - in a class directory other than the main class's; or
// - of the same organization (package prefix) as the deployed classes or, if there are none, as the main class.
// A generated class never is. Without a main class or a deployed one, every other class is.
//
// A *location* is the file part of a code source's URL; it is empty if unknown. Not thread-safe.
class ClassOrigins {
 public:
  // `command` is the main class or jar, followed by its arguments.
  explicit ClassOrigins(std::string_view command = {});

  // Call before add_class().
  void set_main_class(std::string_view class_name, std::string_view location);

  // Whether add_class() would record anything: locations are kept once for each package.
  bool needs_location(std::string_view class_name) const;

  // Returns true if this may have changed the origin of other packages.
  bool add_class(std::string_view class_name, std::string_view location);

  v1::ClassOrigin get_origin(std::string_view class_name) const;

 private:
  enum class Source { kDeployed, kDirectory, kMain, kOther };

  bool is_in_main_organization(std::string_view package, Source source) const;

  std::vector<std::string> argument_files_;
  std::optional<std::string> main_package_;
  std::string main_location_;
  std::map<std::string, Source, std::less<>> source_by_package_;
  std::set<std::string, std::less<>> deployed_organizations_;
  bool has_deployed_classes_ = false;
};

}  // namespace jvmwatch
