"""The examples in deploy/, without a container engine: a directory replaces each volume."""

import json
import re
import shutil
from pathlib import Path

import kubernetes_validate
import yaml

from harness.packages import extract_tarball
from harness.paths import ROOT
from harness.process import run_command
from harness.prometheus import PROMTOOL

COMPOSE = ROOT / "deploy/compose"
KUBERNETES = ROOT / "deploy/kubernetes"
RUNS_DIRECTORY = "/var/lib/jvmwatch/runs"
TERMINATION_LOG = "/dev/termination-log"


def load_yaml(path):
    return yaml.safe_load(path.read_text())


def run_example(launch_jvm, root, init_command, init_mounts, tool_options, app_mounts):
    """Runs `init_command`, a JVM with `tool_options`, and `init_command` again. Returns the configured port.

    The mounts map container paths to volume names.
    """

    def map_paths(text, mounts):
        for volume in mounts.values():
            (root / volume).mkdir(exist_ok=True)
        return re.sub("|".join(f"(?<![a-z]){path}" for path in mounts), lambda m: str(root / mounts[m[0]]), text)

    extract_tarball(root / "image")
    command = [map_paths(word, {"/opt/jvmwatch": "image", **init_mounts}) for word in init_command]
    run_command(*command)
    listen = re.search(r"listen=0\.0\.0\.0:(\d+)", tool_options)
    options = map_paths(tool_options.replace(listen[0], "listen=127.0.0.1:0"), app_mounts)
    options = options.replace(TERMINATION_LOG, str(root / "termination-log"))
    jvm = launch_jvm("common.Idle", options=None, env={"JAVA_TOOL_OPTIONS": options})
    assert "jvmwatch_info" in jvm.scrape()
    run_command(*command)
    assert "libjvmwatch.so (deleted)" in Path(f"/proc/{jvm.pid}/maps").read_text()
    assert "jvmwatch_info" in jvm.scrape()
    assert jvm.shut_down() == 0
    assert [line for line in jvm.stderr.lines if not re.search("serving http|^Picked up", line)] == []
    run_command(*(map_paths(word, app_mounts) for word in ["/jvmwatch/bin/jvmwatch", "events", RUNS_DIRECTORY]))
    return int(listen[1])


def test_compose_example_installs_agent_without_overwriting(launch_jvm, tmp_path):
    services = load_yaml(COMPOSE / "compose.yaml")["services"]
    mounts = {name: {v.split(":")[1]: v.split(":")[0] for v in each["volumes"]} for name, each in services.items()}
    tool_options = services["app"]["environment"]["JAVA_TOOL_OPTIONS"]
    port = run_example(launch_jvm, tmp_path, services["agent"]["command"], mounts["agent"], tool_options, mounts["app"])

    for target, source in mounts["prometheus"].items():
        shutil.copy(COMPOSE / source, tmp_path / target.split("/")[-1])
    run_command(PROMTOOL, "check", "config", tmp_path / "prometheus.yml")
    assert load_yaml(tmp_path / "prometheus.yml")["scrape_configs"][0]["static_configs"] == [
        {"targets": [f"app:{port}"]}
    ]

    provisioning = COMPOSE / mounts["grafana"]["/etc/grafana/provisioning"]
    (provider,) = load_yaml(provisioning / "dashboards/jvmwatch.yml")["providers"]
    assert len(list((COMPOSE / mounts["grafana"][provider["options"]["path"]]).glob("*.json"))) == 3
    assert load_yaml(provisioning / "datasources/prometheus.yml")["datasources"][0]["url"] == "http://prometheus:9090"


def test_kubernetes_example_is_valid_and_discoverable(launch_jvm, tmp_path):
    deployment = load_yaml(KUBERNETES / "deployment.yaml")
    kubernetes_validate.validate(deployment, kubernetes_validate.utils.latest_version(), strict=True)
    pod = deployment["spec"]["template"]["spec"]
    (init,), (app,) = pod["initContainers"], pod["containers"]
    mounts = [{mount["mountPath"]: mount["name"] for mount in each["volumeMounts"]} for each in (init, app)]
    assert {*mounts[0].values(), *mounts[1].values()} == {volume["name"] for volume in pod["volumes"]}
    port = run_example(launch_jvm, tmp_path, init["command"], mounts[0], app["env"][0]["value"], mounts[1])

    assert f"termination_log={app['terminationMessagePath']}," in app["env"][0]["value"]
    assert (tmp_path / "termination-log").read_text() == ""

    (endpoint,) = load_yaml(KUBERNETES / "podmonitor.yaml")["spec"]["podMetricsEndpoints"]
    assert app["ports"] == [{"name": endpoint["port"], "containerPort": port}]

    # Debian's Prometheus has no Kubernetes discovery, so static targets carry its labels.
    config = load_yaml(KUBERNETES / "prometheus.yml")
    (job,) = config["scrape_configs"]
    assert job.pop("kubernetes_sd_configs") == [{"role": "pod"}]
    pod_metadata = {
        "namespace": "prod",
        "pod_name": "shop-1",
        "pod_phase": "Running",
        "pod_label_app_kubernetes_io_name": "shop",
    }
    job["static_configs"] = [
        {
            "targets": [f"127.0.0.1:{number}"],
            "labels": {
                f"__meta_kubernetes_{key}": value
                for key, value in {**pod_metadata, "pod_container_port_name": name}.items()
            },
        }
        for name, number in {endpoint["port"]: port, "http": 8080}.items()
    ]
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))
    targets = json.loads(
        run_command(PROMTOOL, "check", "service-discovery", "--timeout=1s", tmp_path / "prometheus.yml", "jvmwatch")
    )
    discovered = [
        (t["labels"]["job"], t["labels"]["instance"], t["labels"]["__address__"]) for t in targets if t["labels"]
    ]
    assert discovered == [("prod/shop", "shop-1", f"127.0.0.1:{port}")]
