#include "exporters/web_config/policy_loader.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "os/file.h"

namespace jvmwatch {
namespace {

using testing::HasSubstr;

constexpr const char* kBcryptUser =
    "basic_auth_users:\n  alice: $2b$04$0123456789abcdefghijke9xrKeWOdeKH9DB74tScDxR1/zx1C7im\n";
constexpr const char* kJmxUser = "httpServer:\n  authentication:\n    basic: {username: alice, password: hunter2}\n";

class PolicyLoaderTest : public testing::Test {
 protected:
  ~PolicyLoaderTest() override { unlink(path.c_str()); }

  // Returns an empty string if `sources` are valid.
  static std::string get_load_error(const PolicySources& sources) {
    try {
      const PolicyLoader loader(sources);
      return "";
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  }

  void write_config(std::string_view text) const {
    unlink(path.c_str());
    write_file(path, text);
  }

  const std::string path = std::format("{}jvmwatch-policy-{}.yml", testing::TempDir(), getpid());
  const PolicySources toolkit_sources{.web_config_path = path};
  const PolicySources jmx_sources{.jmx_config_path = path};
};

TEST_F(PolicyLoaderTest, VerifiesBcryptHashOfUtf8Password) {
  write_config(kBcryptUser);
  const PasswordHash hash = (*PolicyLoader(toolkit_sources).refresh_policy())->users.at("alice");
  EXPECT_TRUE(hash.verify_password("pässword:2"));
  EXPECT_FALSE(hash.verify_password("password:2"));
}

TEST_F(PolicyLoaderTest, RejectsToolkitConfigThatCannotBeApplied) {
  const std::string tls = "tls_server_config:\n  cert: hunter2\n  key: hunter2\n";
  for (const auto& [text, expected_error] : std::vector<std::pair<std::string, std::string>>{
           {"\nbasic_auth_user: {a: hunter2}", ":2: unknown key; expected one of"},
           {"basic_auth_users:\nbasic_auth_users:", ":2: basic_auth_users is repeated"},
           {"basic_auth_users: {a:hunter2}", "must be a string"},
           {"basic_auth_users: {a: $2y$31$abcdefghijklmnopqrstuujydOTSfIH/d5oUHpsygqV5X9xJLQc6e}", "cost from 4 to 18"},
           {"rate_limit:\n---\nbasic_auth_users: {a: hunter2}", "more than one YAML document"},
           {"  rate_limit:\nbasic_auth_users: {a: hunter2}", "more than one YAML document"},
           {",", "more than one YAML document"},
           {std::string(100'000, '['), "invalid YAML"},
           {"rate_limit: {interval: 5, burst: 1}", "expected a duration"},
           {"rate_limit: {interval: 5s}", "rate_limit.burst: a value is required"},
           {"http_server_config: {headers: {X-Frame-Options: \"a\\nb\"}}", "control character"},
           {"tls_server_config: {min_version: TLS13}", "cert_file: a value is required"},
           {"tls_server_config: {cert_file: /, key_file: /}", "/ is not a regular file"},
           {tls, ":2: tls_server_config.cert has no PEM certificate"},
           {tls + "  client_ca: a", "no effect with NoClientCert"},
           {tls + "  client_auth_type: RequireAndVerifyClientCert", "requires a certificate in client_ca_file"},
           {tls + "  client_allowed_sans: [a]", "a client_auth_type that requires a certificate"},
           {tls + "  max_version: TLS11", "below min_version or TLS12"},
           {tls + "  cipher_suites: [ALL]", "unsupported cipher suite ALL"},
       }) {
    write_config(text);
    EXPECT_THAT(get_load_error(toolkit_sources), AllOf(HasSubstr(expected_error), Not(HasSubstr("hunter2"))));
  }
}

TEST_F(PolicyLoaderTest, RejectsJmxConfigThatMayRequestProtection) {
  const std::string basic = "httpServer:\n  authentication:\n    basic:\n      username: a\n      ";
  for (const auto& [text, expected_error] : std::vector<std::pair<std::string, std::string>>{
           {std::string(kJmxUser) + "rules: [", "cannot read the httpServer section"},
           {"\xEF\xBB\xBFhttpServer: [\r\n", "cannot read the httpServer section"},
           {"{\"rules\": [, \"httpServer\":{", "cannot read the httpServer section"},
           {"rules:\n- pattern: a\n  httpServer: {}", ":3: httpServer must be a top-level key"},
           {"httpServer:\nauthentication: {basic: {}}", "must be indented under httpServer"},
           {"httpServer: {authentification: {}}", "unknown key in httpServer"},
           {"httpServer: {authentication: {plugin: {class: A}}}", "Java authenticators are not supported"},
           {"httpServer:\n  authentication:", "username: a value is required"},
           {"httpServer:\n  ssl:", "-Djavax.net.ssl.keyStore is required"},
           {"httpServer: {ssl: {keyStore: {filename: " + path + "}}}", "is not a PKCS#12 key store"},
           {basic + "password: ${JVMWATCH_UNSET}", "JVMWATCH_UNSET is not set"},
           {basic + "algorithm: SHA-1\n      salt: a\n      passwordHash: hunter2", "expected hexadecimal"},
           {basic + "algorithm: SHA-1\n      salt: a\n      passwordHash: ab", "expected 20 bytes"},
       }) {
    write_config(text);
    EXPECT_THAT(get_load_error(jmx_sources), AllOf(HasSubstr(expected_error), Not(HasSubstr("hunter2"))));
  }
}

TEST_F(PolicyLoaderTest, IgnoresErrorInJmxConfigWithoutSection) {
  for (const char* text : {"rules: [", "# httpServer:\nrules: [", "rules: [{pattern: a<type=HttpServer>", "text",
                           "includeObjectNames: [a:*, 'HttpServer:*', com.sun.net.httpserver:*]"}) {
    write_config(text);
    EXPECT_EQ(get_load_error(jmx_sources), "") << text;
  }
}

TEST_F(PolicyLoaderTest, MissingJmxConfigIsAcceptedOnlyOnLoopback) {
  EXPECT_THAT(get_load_error(jmx_sources), HasSubstr("cannot check for an httpServer section"));
  EXPECT_EQ(get_load_error({.jmx_config_path = path, .is_loopback = true}), "");
}

TEST_F(PolicyLoaderTest, ReloadFailsWhileProtectionIsMissing) {
  write_config(kJmxUser);
  PolicyLoader loader(jmx_sources);
  const auto first = *loader.refresh_policy();
  write_config(kJmxUser);
  EXPECT_EQ(*loader.refresh_policy(), first);
  unlink(path.c_str());
  EXPECT_THAT(loader.refresh_policy().error_or(""), HasSubstr("no longer has basic authentication"));
  write_config(kJmxUser);
  EXPECT_TRUE(loader.refresh_policy().value()->users.at("alice").verify_password("hunter2"));
}

}  // namespace
}  // namespace jvmwatch
