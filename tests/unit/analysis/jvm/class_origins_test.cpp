#include "analysis/jvm/class_origins.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

bool is_application_at(ClassOrigins& origins, std::string_view class_name, std::string_view location) {
  origins.add_class(class_name, location);
  return origins.get_origin(class_name) == v1::CLASS_ORIGIN_APPLICATION;
}

TEST(ClassOrigins, SeparatesLibrariesThatShareTheMainLocation) {
  for (const char* location : {"/app/classes/", "/app/all.jar"}) {
    ClassOrigins origins;
    origins.set_main_class("com.acme.shop.Main", location);
    EXPECT_TRUE(is_application_at(origins, "com.acme.orders.Order", location));
    EXPECT_TRUE(is_application_at(origins, "com.acme.billing.Invoice", "/app/billing.jar"));
    EXPECT_TRUE(is_application_at(origins, "tools.Export", "/tools/classes/"));
    EXPECT_FALSE(is_application_at(origins, "org.orm.Loader", location));
    EXPECT_FALSE(is_application_at(origins, "com.acmetools.Pool", "/app/pool.jar"));
    EXPECT_FALSE(is_application_at(origins, "com.acme.shop.Main$$Lambda/0x1", location));
    EXPECT_EQ(origins.get_origin("java.util.HashMap"), v1::CLASS_ORIGIN_JDK);
  }
}

TEST(ClassOrigins, SeparatesProjectsOfOneFoundation) {
  ClassOrigins origins;
  origins.set_main_class("org.foundation.broker.Main", "/libs/broker.jar");
  EXPECT_TRUE(is_application_at(origins, "org.foundation.broker.log.Segment", "/libs/storage.jar"));
  EXPECT_FALSE(is_application_at(origins, "org.foundation.commons.Strings", "/libs/commons.jar"));
}

TEST(ClassOrigins, TreatsMainClassAsLauncherOnceClassesAreDeployed) {
  for (const char* location : {"/app.jar/!BOOT-INF/classes/!/", "/webapps/shop/WEB-INF/classes/"}) {
    ClassOrigins origins;
    origins.set_main_class("org.server.boot.Launcher", "/app.jar");
    EXPECT_TRUE(is_application_at(origins, "org.server.boot.Launcher", "/app.jar"));
    EXPECT_TRUE(origins.add_class("com.acme.shop.Cart", location));
    EXPECT_TRUE(is_application_at(origins, "com.acme.shop.Cart", location));
    EXPECT_TRUE(is_application_at(origins, "com.acme.orders.Order", "/app.jar/!BOOT-INF/lib/orders.jar!/"));
    EXPECT_FALSE(is_application_at(origins, "org.orm.Loader", "/app.jar/!BOOT-INF/lib/orm.jar!/"));
    EXPECT_FALSE(is_application_at(origins, "org.server.boot.Launcher", "/app.jar"));
  }
}

TEST(ClassOrigins, TreatsJarArgumentAsDeployed) {
  ClassOrigins origins("org.engine.jobs.Submit --class etl.Job target/job.jar input");
  origins.set_main_class("org.engine.jobs.Submit", "/jars/core.jar");
  EXPECT_TRUE(is_application_at(origins, "etl.Job", "/home/me/target/job.jar"));
  EXPECT_FALSE(is_application_at(origins, "org.engine.jobs.Task", "/jars/core.jar"));
}

TEST(ClassOrigins, TreatsEveryClassOutsideJdkAsApplicationWithoutMainClass) {
  ClassOrigins origins;
  EXPECT_TRUE(is_application_at(origins, "org.orm.Loader", "/libs/orm.jar"));
}

}  // namespace
}  // namespace jvmwatch
