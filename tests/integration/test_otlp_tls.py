"""otlp=https://... and the OTEL_* variables for certificates and headers."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from harness.certificates import create_authority
from harness.cli import run_cli
from harness.paths import CACHE
from harness.ports import reserve_port
from harness.process import Process, wait_until

TOKEN = "0123456789-secret"
BASE_ENV = {"OTEL_METRIC_EXPORT_INTERVAL": "100", "OTEL_EXPORTER_OTLP_TIMEOUT": "90000"}


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pki")
    ca = create_authority(directory, "ca")
    return SimpleNamespace(
        ca=ca,
        other_ca=create_authority(directory, "other-ca"),
        by_name=ca.issue("by-name", "DNS:localhost"),
        by_address=ca.issue("localhost", "IP:127.0.0.1"),
        client=ca.issue("client", "DNS:client"),
    )


@pytest.fixture
def start_https_server():
    """The server records each request's headers, and rejects it with a google.rpc.Status that quotes the token."""
    servers = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.server.received_headers.append(self.headers)
            message = f"invalid token {TOKEN}".encode()
            self.send_response(401)
            self.send_header("Content-Length", str(len(message) + 2))
            self.end_headers()
            self.wfile.write(bytes([0x12, len(message)]) + message)

    def start(identity):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(identity.certificate, identity.key)
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.received_headers = []
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize(("host", "identity"), [("localhost", "by_name"), ("127.0.0.1", "by_address")])
def test_headers_reach_verified_server_and_no_output(launch_jvm, start_https_server, pki, host, identity):
    server = start_https_server(getattr(pki, identity))
    env = {
        **BASE_ENV,
        "SSL_CERT_FILE": str(pki.ca.certificate),
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{TOKEN},X-Tenant=blue",
    }
    jvm = launch_jvm("common.Idle", options=f"otlp=https://{host}:{server.server_port}/?key={TOKEN}", env=env)
    jvm.expect("READY")
    headers = wait_until(lambda: server.received_headers)[0]
    assert (headers["Authorization"], headers["X-Tenant"]) == (f"Bearer {TOKEN}", "blue")
    jvm.wait_for_stderr("status 401: invalid token ****")
    outputs = [run_cli(command, jvm.pid, "--json").stdout for command in ["attach", "events", "report", "flags"]]
    assert TOKEN not in "".join([*outputs, jvm.stderr.text, jvm.http_get().decode()])


@pytest.mark.parametrize(
    ("host", "identity", "ca", "expected_error"),
    [
        ("localhost", "by_address", "ca", "hostname mismatch"),
        ("127.0.0.1", "by_name", "ca", "IP address mismatch"),
        ("localhost", "by_name", "other_ca", "unable to get local issuer certificate"),
        ("localhost", "by_name", None, "unable to get local issuer certificate"),
    ],
)
def test_unverified_server_receives_no_request(launch_jvm, start_https_server, pki, host, identity, ca, expected_error):
    server = start_https_server(getattr(pki, identity))
    env = {**BASE_ENV, "OTEL_EXPORTER_OTLP_CERTIFICATE": str(getattr(pki, ca).certificate) if ca else ""}
    jvm = launch_jvm("common.Idle", options=f"otlp=https://{host}:{server.server_port}", env=env)
    assert expected_error in jvm.expect("otlp is off: .*", jvm.stderr)[0]
    assert jvm.shut_down() == 0
    assert server.received_headers == []


def test_sdk_disabled_starts_no_exporter(launch_jvm, start_https_server, pki):
    server = start_https_server(pki.by_address)
    env = {**BASE_ENV, "OTEL_SDK_DISABLED": "True", "SSL_CERT_FILE": str(pki.ca.certificate)}
    jvm = launch_jvm("common.Idle", options=f"otlp=https://127.0.0.1:{server.server_port},strict=on", env=env)
    jvm.expect("READY")
    assert jvm.scrape().get_values("jvmwatch_feature_disabled", feature="otlp") == []
    assert jvm.shut_down() == 0
    assert jvm.agent_log_lines == ["jvmwatch: ignored otlp: OTEL_SDK_DISABLED is true"]
    assert server.received_headers == []


def test_collector_receiver_accepts_only_client_certificate(launch_jvm, tmp_path, pki, pytestconfig):
    if not pytestconfig.getoption("--matrix"):
        pytest.skip("the OpenTelemetry Collector's receiver is built only with --matrix")
    files = {"cert_file": pki.by_name.certificate, "key_file": pki.by_name.key, "client_ca_file": pki.ca.certificate}
    settings = json.dumps({"tls": files}, default=str)
    env = {**BASE_ENV, "OTEL_EXPORTER_OTLP_METRICS_CERTIFICATE": str(pki.ca.certificate)}
    client_env = {
        "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE": str(pki.client.certificate),
        "OTEL_EXPORTER_OTLP_CLIENT_KEY": str(pki.client.key),
    }
    with (
        reserve_port() as port,
        Process([CACHE / "otlp_receiver/program", f"127.0.0.1:{port}", settings], tmp_path) as receiver,
    ):
        receiver.expect("READY")
        options = f"otlp=https://localhost:{port}"
        anonymous = launch_jvm("common.Idle", options=options, env={**env, "OTEL_SERVICE_NAME": "no-certificate"})
        anonymous.wait_for_stderr("otlp is off")
        jvm = launch_jvm("common.Idle", options=options, env={**env, **client_env, "OTEL_SERVICE_NAME": "shop"})
        for _ in range(2):
            receiver.expect(r'^accept .*"shop".*jvm\.memory\.used')
        assert jvm.agent_log_lines == []
        assert '"no-certificate"' not in receiver.stdout.text
