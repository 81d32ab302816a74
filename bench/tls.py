"""The cost of TLS and authentication, and scrapes while other clients send wrong passwords."""

import base64
import contextlib
import http.client
import json
import ssl
import time
from pathlib import Path

from harness.certificates import EC_KEY, RSA_KEY, create_authority
from harness.jvm import Jvm
from monitors import print_table, read_cpu_seconds, read_resident_mib

# "correct horse" at cost 12.
USERS = {"alice": "$2a$12$abcdefghijklmnopqrstuuFDJRuYeKkCzo3Wy7h8SxhBSHBAHiPK2"}
SCRAPE_COUNT = 200


def send_request(jvm: Jvm, context: ssl.SSLContext | None, password: str) -> http.client.HTTPConnection:
    address = ("127.0.0.1", jvm.port)
    client = http.client.HTTPSConnection(*address, context=context) if context else http.client.HTTPConnection(*address)
    authorization = "Basic " + base64.b64encode(f"alice:{password}".encode()).decode()
    client.request("GET", "/metrics", headers={"Authorization": authorization, "Accept-Encoding": "gzip"})
    return client


def measure_scrape_millis(jvm: Jvm, context: ssl.SSLContext | None) -> float:
    start = time.perf_counter()
    with contextlib.closing(send_request(jvm, context, "correct horse")) as client:
        assert len(client.getresponse().read()) > 500
    return 1000 * (time.perf_counter() - start)


def measure_row(directory: Path, options: str, context: ssl.SSLContext | None) -> list[str]:
    with Jvm(directory, "common.Idle", options=options) as jvm, contextlib.ExitStack() as stack:
        jvm.expect("READY")
        measure_scrape_millis(jvm, context)
        start_cpu = read_cpu_seconds(jvm)
        idle_millis = max(measure_scrape_millis(jvm, context) for _ in range(SCRAPE_COUNT))
        cpu_millis = 1000 * (read_cpu_seconds(jvm) - start_cpu) / SCRAPE_COUNT
        resident_mib = read_resident_mib(jvm)
        for index in range(50):
            stack.callback(send_request(jvm, context, f"wrong{index}").close)
        loaded_millis = max(measure_scrape_millis(jvm, context) for _ in range(SCRAPE_COUNT))
    return [f"{value:.1f}" for value in (resident_mib, cpu_millis, idle_millis, loaded_millis)]


def run(directory: Path) -> None:
    ca = create_authority(directory, "ca")
    rows = [["HTTP", *measure_row(directory, "", None)]]
    for name, key_type in [("P-256", EC_KEY), ("RSA-2048", RSA_KEY)]:
        identity = ca.issue(name, "IP:127.0.0.1", key_type)
        tls = {"cert_file": str(identity.certificate), "key_file": str(identity.key)}
        (directory / "web.yml").write_text(json.dumps({"tls_server_config": tls, "basic_auth_users": USERS}))
        rows.append([f"{name}, bcrypt", *measure_row(directory, "web_config=web.yml", ca.create_client_context())])
    header = ["", "JVM's RSS, MiB", "CPU, ms", "Slowest, ms", "Slowest with 50 wrong passwords queued, ms"]
    print_table("Scrapes, each on a new connection", header, rows)
