"""TLS and authentication of the port, by web_config= and by the httpServer section of mbeans=."""

import base64
import contextlib
import hashlib
import http.client
import json
import select
import socket
import ssl
from types import SimpleNamespace

import pytest
import yaml

from harness.certificates import RSA_KEY, create_authority
from harness.cli import run_cli, run_cli_json
from harness.jdk_tools import run_tool
from harness.jvm import http_get
from harness.ports import reserve_port
from harness.process import TIMEOUT_SECONDS, run_command
from harness.prometheus import Prometheus, Target

PASSWORD = "correct horse"
PASSWORD_HASH = "$2y$04$abcdefghijklmnopqrstuujydOTSfIH/d5oUHpsygqV5X9xJLQc6e"
USERS = {"basic_auth_users": {"alice": PASSWORD_HASH}}
ALICE = f"alice:{PASSWORD}"
REFUSED = None


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pki")
    ca, other_ca = create_authority(directory, "ca"), create_authority(directory, "other-ca")
    return SimpleNamespace(
        ca=ca,
        other_ca=other_ca,
        server=ca.issue("server", "IP:127.0.0.1", RSA_KEY),
        other_server=other_ca.issue("other-server", "IP:127.0.0.1"),
        client=ca.issue("client", "DNS:prometheus,URI:spiffe://cluster/prometheus"),
        unlisted_client=ca.issue("unlisted", "DNS:unlisted"),
        untrusted_client=other_ca.issue("untrusted", "URI:spiffe://cluster/prometheus"),
    )


def write_config(path, config):
    path.write_text(config if isinstance(config, str) else yaml.safe_dump(config))
    return path


def make_tls_config(identity, **settings):
    return {"tls_server_config": {"cert_file": str(identity.certificate), "key_file": str(identity.key), **settings}}


def make_headers(credentials):
    return {"Authorization": "Basic " + base64.b64encode(credentials.encode()).decode()} if credentials else {}


def create_connection(jvm, context=None):
    if context:
        return http.client.HTTPSConnection("127.0.0.1", jvm.port, timeout=TIMEOUT_SECONDS, context=context)
    return http.client.HTTPConnection("127.0.0.1", jvm.port, timeout=TIMEOUT_SECONDS)


def send_request(connection, credentials=None, path="/metrics"):
    """Returns the status, or REFUSED if the handshake fails or the server closes the connection."""
    try:
        connection.request("GET", path, headers=make_headers(credentials))
        response = connection.getresponse()
        body = response.read()
    except (ssl.SSLError, ConnectionError):
        return REFUSED
    assert (b"jvmwatch_info" in body) == (response.status == 200 and "metrics" in path)
    return response.status


def get_status(jvm, context=None, credentials=None, path="/metrics"):
    with contextlib.closing(create_connection(jvm, context)) as connection:
        return send_request(connection, credentials, path)


def launch_ready(launch_jvm, options, **settings):
    jvm = launch_jvm("common.Idle", options=options, **settings)
    jvm.expect("READY")
    return jvm


def test_prometheus_scrapes_with_client_certificate_and_password(launch_jvm, tmp_path, pki):
    tls_config = make_tls_config(
        pki.server,
        client_auth_type="RequireAndVerifyClientCert",
        client_ca_file=str(pki.ca.certificate),
        client_allowed_sans=["spiffe://cluster/prometheus"],
    )
    path = write_config(tmp_path / "web.yml", {**tls_config, **USERS})
    # OpenSSL would fail to initialize if it read this file.
    invalid_openssl_config = write_config(
        tmp_path / "openssl.cnf", "config_diagnostics = 1\nopenssl_conf = a\n[a]\nproviders = missing\n"
    )
    jvm = launch_ready(launch_jvm, f"web_config={path}", env={"OPENSSL_CONF": str(invalid_openssl_config)})
    files = {"ca_file": pki.ca.certificate, "cert_file": pki.client.certificate, "key_file": pki.client.key}
    settings = {
        "scheme": "https",
        "tls_config": {key: str(file) for key, file in files.items()},
        "basic_auth": {"username": "alice", "password": PASSWORD},
    }
    with Prometheus(tmp_path / "prometheus", [Target(jvm.port)], settings=settings) as prometheus:
        prometheus.wait_for_scrapes(2)
        assert prometheus.wait_for_data("jvmwatch_info")

    context = pki.ca.create_client_context(pki.client)
    assert get_status(jvm, context, ALICE) == 200
    for credentials in [None, "alice:wrong", "alice:", f"bob:{PASSWORD}", f"{ALICE}\0suffix", "alice"]:
        assert get_status(jvm, context, credentials) == 401
    assert get_status(jvm, context, path="/unknown") == 401
    for client in [None, pki.unlisted_client, pki.untrusted_client]:
        assert get_status(jvm, pki.ca.create_client_context(client), ALICE) is REFUSED
    assert get_status(jvm, credentials=ALICE) == 400
    assert f"https://127.0.0.1:{jvm.port}/metrics" in run_cli("attach", jvm.pid).stdout
    assert jvm.shut_down() == 0
    assert jvm.agent_log_lines == []


def test_protocol_settings_headers_and_rate_limit_apply(launch_jvm, tmp_path, pki):
    intermediate = pki.ca.issue("intermediate", None, is_ca=True)
    leaf = intermediate.issue("leaf", "IP:127.0.0.1")
    (tmp_path / "leaf.key").write_bytes(b"\xef\xbb\xbf" + leaf.key.read_bytes().replace(b"\n", b"\r\n"))
    config = {
        "tls_server_config": {
            "cert": leaf.certificate.read_text() + intermediate.certificate.read_text(),
            "key_file": "leaf.key",
            "max_version": "tls12",
            "cipher_suites": ["TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"],
            "curve_preferences": ["CurveP256"],
        },
        "http_server_config": {"http2": True, "headers": {"X-Frame-Options": "deny"}},
        "rate_limit": {"interval": "1h30m", "burst": 2},
    }
    (tmp_path / "web.yml").write_bytes(("\ufeff" + yaml.safe_dump(config)).replace("\n", "\r\n").encode())
    jvm = launch_ready(launch_jvm, f"web_config={tmp_path}/web.yml")
    with contextlib.closing(create_connection(jvm, pki.ca.create_client_context())) as connection:
        connection.request("HEAD", "/metrics")
        with connection.getresponse() as response:
            assert response.headers["X-Frame-Options"] == "deny"
        assert connection.sock.cipher()[:2] == ("ECDHE-ECDSA-AES256-GCM-SHA384", "TLSv1.2")
        assert [send_request(connection), send_request(connection)] == [200, 429]
    tls13_context = pki.ca.create_client_context()
    tls13_context.minimum_version = ssl.TLSVersion.TLSv1_3
    assert get_status(jvm, tls13_context) is REFUSED


def test_reload_applies_valid_files_and_refuses_requests_otherwise(launch_jvm, tmp_path, pki):
    certificate, key = tmp_path / "tls.crt", tmp_path / "tls.key"
    certificate.write_bytes(pki.server.certificate.read_bytes())
    key.write_bytes(pki.server.key.read_bytes())
    tls_config = make_tls_config(SimpleNamespace(certificate=certificate, key=key))
    path = write_config(tmp_path / "web.yml", {**tls_config, **USERS})
    jvm = launch_ready(launch_jvm, f"web_config={path}")
    old_context, new_context = pki.ca.create_client_context(), pki.other_ca.create_client_context()
    assert get_status(jvm, old_context, ALICE) == 200

    certificate.write_bytes(pki.other_server.certificate.read_bytes())
    assert get_status(jvm, old_context, ALICE) is REFUSED
    jvm.wait_for_stderr("does not match the certificate")
    key.write_bytes(pki.other_server.key.read_bytes())
    assert get_status(jvm, old_context, ALICE) is REFUSED
    assert get_status(jvm, new_context, ALICE) == 200

    for invalid_config in ["", "basic_auth_users: [", tls_config, USERS]:
        with contextlib.closing(create_connection(jvm, new_context)) as open_connection:
            assert send_request(open_connection, ALICE) == 200
            write_config(path, invalid_config)
            assert send_request(open_connection, ALICE) is REFUSED
        assert get_status(jvm, credentials=ALICE) is get_status(jvm, new_context) is REFUSED
        assert "http" in run_cli_json("attach", jvm.pid)["disabled_features"]
        write_config(path, {**tls_config, **USERS})

    write_config(path, {**tls_config, "basic_auth_users": {"bob": PASSWORD_HASH}})
    assert get_status(jvm, new_context, ALICE) == 401
    assert get_status(jvm, new_context, f"bob:{PASSWORD}") == 200
    assert "http" not in run_cli_json("attach", jvm.pid).get("disabled_features", {})


def test_reload_adds_protection_to_open_connection(launch_jvm, tmp_path, pki):
    path = write_config(tmp_path / "web.yml", "")
    jvm = launch_ready(launch_jvm, f"web_config={path}")
    with contextlib.closing(create_connection(jvm)) as connection:
        assert send_request(connection) == 200
        write_config(path, USERS)
        assert [send_request(connection), send_request(connection, ALICE)] == [401, 200]
        write_config(path, {**USERS, **make_tls_config(pki.server)})
        assert send_request(connection, ALICE) is REFUSED
    assert get_status(jvm, pki.ca.create_client_context(), ALICE) == 200


@pytest.mark.parametrize(
    ("option", "text", "expected_message"),
    [
        ("web_config={path}.missing", "", "cannot open"),
        ("web_config=", "", "web_config names no file"),
        ("web_config={path}", "basic_auth_users:\n  alice: hunter2\n", "config.yml:1: basic_auth_users: user alice"),
        ("mbeans={path}", "httpServer:\n  authentication: {basic: {password: hunter2\n", "invalid YAML"),
    ],
)
def test_port_stays_closed_and_application_runs(launch_jvm, tmp_path, option, text, expected_message):
    option = option.format(path=write_config(tmp_path / "config.yml", text))
    with reserve_port() as port:
        jvm = launch_ready(launch_jvm, f"listen={port},{option}")
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))
    status = run_cli_json("attach", jvm.pid)
    assert expected_message in status["disabled_features"]["http"]
    assert jvm.shut_down() == 0
    assert "hunter2" not in jvm.stderr.text + json.dumps(status) + run_cli("events", jvm.output_directory).stdout
    assert launch_jvm("common.Idle", options=f"{option},strict=on").wait() != 0


def test_pending_hashes_and_handshakes_do_not_block_scrapes(launch_jvm, tmp_path, pki):
    # One hash of this cost takes over 10 s of CPU time.
    users = {"alice": PASSWORD_HASH, "slow": PASSWORD_HASH.replace("$04$", "$18$")}
    path = write_config(tmp_path / "web.yml", {**make_tls_config(pki.server), "basic_auth_users": users})
    jvm = launch_ready(launch_jvm, f"web_config={path}")
    context = pki.ca.create_client_context()
    with contextlib.ExitStack() as stack:
        scraper = stack.enter_context(contextlib.closing(create_connection(jvm, context)))
        assert send_request(scraper, ALICE) == 200
        waiting = [stack.enter_context(contextlib.closing(create_connection(jvm, context))) for _ in range(8)]
        for index, connection in enumerate(waiting):
            connection.request("GET", "/metrics", headers=make_headers(f"slow:{index}"))
        assert get_status(jvm, context, ALICE) == 200
        assert len(select.select([connection.sock for connection in waiting], [], [], 0)[0]) < len(waiting)

        for _ in range(150):
            stalled = stack.enter_context(socket.create_connection(("127.0.0.1", jvm.port), TIMEOUT_SECONDS))
            stalled.sendall(b"\x16\x03\x01\x01\x00")
        assert get_status(jvm, context, ALICE) == 200
        assert send_request(scraper, ALICE) == 200
        assert jvm.shut_down() == 0


def test_jmx_password_algorithms_accept_only_the_password(launch_jvm, tmp_path):
    settings = [{"password": "${PASSWORD}"}]
    for name in ["1", "256", "512"]:
        digest = hashlib.new(f"sha{name}", f"pepper:{PASSWORD}".encode()).hexdigest()
        key = hashlib.pbkdf2_hmac(f"sha{name}", PASSWORD.encode(), b"pepper", 1000, 16).hex(":").upper()
        settings.append({"algorithm": f"SHA-{name}", "passwordHash": digest, "salt": "pepper"})
        settings.append(
            {"algorithm": f"PBKDF2WithHmacSHA{name}", "passwordHash": key, "salt": "pepper", "iterations": 1000}
        )
    path = write_config(tmp_path / "jmx.yml", "rules: [\n# httpServer:\n")
    jvm = launch_ready(launch_jvm, f"mbeans={path}", env={"PASSWORD": PASSWORD})
    assert get_status(jvm) == 200
    for basic in settings:
        server = {"authentication": {"basic": {"username": "alice", **basic}}, "metrics": {"path": "/jmx/metrics"}}
        write_config(path, {"httpServer": server, "rules": []})
        statuses = [get_status(jvm, None, credentials) for credentials in [None, "alice:x", f"bob:{PASSWORD}", ALICE]]
        assert statuses == [401, 401, 401, 200], basic
    assert get_status(jvm, None, ALICE, "/jmx/metrics") == get_status(jvm, None, ALICE, "/-/healthy") == 200


@pytest.mark.only(where=lambda runtime: runtime.jdk.version in (8, 25))
@pytest.mark.parametrize("keytool_flags", [[], ["-J-Dkeystore.pkcs12.legacy"]], ids=["default", "rc2"])
def test_jmx_key_stores_from_keytool_give_mutual_tls(launch_jvm, tmp_path, pki, jdk, keytool_flags):
    def run_keytool(*arguments):
        run_tool(jdk, "keytool", *keytool_flags, *arguments, "-noprompt")

    key_store, trust_store = tmp_path / "keys.p12", tmp_path / "trust.p12"
    for alias, identity, ca in [("other", pki.other_server, pki.other_ca), ("broker", pki.server, pki.ca)]:
        files = ("-in", identity.certificate, "-inkey", identity.key, "-certfile", ca.certificate)
        run_command(
            "openssl", "pkcs12", "-export", *files, "-name", alias, "-passout", "pass:hunter2", "-out", tmp_path / alias
        )
        source = ("-srckeystore", tmp_path / alias, "-srcstorepass", "hunter2", "-srcstoretype", "PKCS12")
        run_keytool("-importkeystore", *source, "-keystore", key_store, "-storepass", "hunter2", "-storetype", "PKCS12")
    destination = ("-keystore", trust_store, "-storepass", "hunter3", "-storetype", "PKCS12")
    run_keytool("-importcert", "-file", pki.ca.certificate, *destination)
    settings = {
        "keyStore": {"filename": str(key_store), "password": "hunter2"},
        "certificate": {"alias": "Broker"},
        "mutualTLS": True,
        "protocols": "TLSv1.2, TLSv1.3",
    }
    path = write_config(tmp_path / "jmx.yml", {"httpServer": {"ssl": settings}, "rules": []})
    flags = [f"-Djavax.net.ssl.trustStore={trust_store}", "-Djavax.net.ssl.trustStorePassword=hunter3"]
    jvm = launch_ready(launch_jvm, f"mbeans={path}", runtime=jdk, flags=flags)
    clients = [pki.client, pki.untrusted_client, None]
    assert [get_status(jvm, pki.ca.create_client_context(client)) for client in clients] == [200, REFUSED, REFUSED]

    write_config(path, path.read_text().replace("hunter2", "hunter4"))
    assert get_status(jvm, pki.ca.create_client_context(pki.client)) is REFUSED
    jvm.wait_for_stderr(f"the password of {key_store} is incorrect")
    assert "hunter" not in jvm.stderr.text + run_cli("events", jvm.output_directory, "--json").stdout


def test_port_without_host_serves_ipv4_and_ipv6(launch_jvm):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("the loopback interface has no IPv6 address")
    jvm = launch_jvm("common.Idle", options="listen=:0")
    for host in ["127.0.0.1", "[::1]"]:
        assert b"jvmwatch_info" in http_get(f"http://{host}:{jvm.port}/metrics")
