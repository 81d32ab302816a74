"""Live heap snapshots, compared with a heap dump and with the JVM's class histogram."""

import json
import re

import pytest

from harness.cli import run_cli, run_cli_json
from harness.jdk_tools import run_tool
from harness.jdks import Runtime
from harness.runtime_filters import is_representative

KIB = 1024
SECRET = "secret-marker-51c7"


def start_retention_scenarios(launch_jvm, runtime=None, flags=(), **settings):
    jvm = launch_jvm(
        "heap.RetentionScenarios", runtime=runtime, flags=["-Xmx128m", "-XX:TieredStopAtLevel=1", *flags], **settings
    )
    jvm.expect("READY")
    return jvm


def index_classes(analysis, prefix=""):
    return {c["name"]: c for c in analysis["classes"] if c["name"].startswith(prefix)}


def get_class_sizes(analysis, prefix):
    return {name: (int(c["instances"]), int(c["shallow_bytes"])) for name, c in index_classes(analysis, prefix).items()}


def find_holder(analysis, class_name):
    """Returns the largest holder whose path includes the nested class `class_name` of RetentionScenarios."""
    holders = analysis["suspects"] + analysis["other_holders"]
    return next(
        h for h in holders if any(step["class_name"] == f"heap.RetentionScenarios${class_name}" for step in h["path"])
    )


def get_path_texts(holder, key="path"):
    return [step["text"] for step in holder[key]]


def read_class_histogram(jvm, prefix):
    output = run_tool(jvm.runtime.jdk, "jcmd", jvm.pid, "GC.class_histogram")
    rows = re.findall(r"^ *\d+: +(\d+) +(\d+) +(\S+)", output, re.MULTILINE)
    return {name: (int(count), int(size)) for count, size, name in rows if name.startswith(prefix)}, sum(
        int(r[0]) for r in rows
    )


def normalize_sizes(by_name):
    """Drops lambdas, whose names vary by source on JDK 8, and loader sizes, as dumps omit a JVM-injected field."""
    return {
        name: (count, 0 if "Loader" in name else size)
        for name, (count, size) in by_name.items()
        if "Lambda" not in name
    }


def assert_holders(analysis):
    listeners = analysis["suspects"][0]
    assert get_path_texts(listeners)[:3] == [
        "static heap.RetentionScenarios.endpoint",
        "heap.RetentionScenarios$Endpoint.removeActions",
        "java.util.ArrayList elements",
    ]
    assert (listeners["holder"], listeners["instances"]) == ("heap.RetentionScenarios$Endpoint.removeActions", "2000")
    assert 4000 * KIB < int(listeners["retained_bytes"]) < 4300 * KIB

    matchers = find_holder(analysis, "Matcher")
    assert get_path_texts(matchers)[:2] == ['thread "pool-N"', "java.lang.Thread.threadLocals"]
    assert (matchers["path"][0]["instances"], matchers["instances"]) == ("8", "400")

    jobs = find_holder(analysis, "Job")
    assert get_path_texts(jobs)[:3] == [
        "static heap.RetentionScenarios.backlog",
        "java.util.concurrent.ThreadPoolExecutor.workQueue",
        "java.util.concurrent.LinkedBlockingQueue elements",
    ]
    assert int(jobs["retained_bytes"]) > 3000 * KIB

    accounts = find_holder(analysis, "Account")
    roots = {get_path_texts(accounts)[0], get_path_texts(accounts, "other_path")[0]}
    assert roots == {"static heap.RetentionScenarios.byNumber", "static heap.RetentionScenarios$Directory.byName"}

    assert (
        get_path_texts(find_holder(analysis, "OnStack"))[0]
        == 'local variable in heap.RetentionScenarios.holdOnStack on thread "stack-holder 世界"'
    )
    assert find_holder(analysis, "Record")["holder"] == "heap.RetentionScenarios$Audit.records"
    assert int(find_holder(analysis, "PerClass")["retained_bytes"]) > 512 * KIB
    assert int(find_holder(analysis, "Cached")["soft_bytes"]) > 30 * 64 * KIB
    assert int(analysis["awaiting_finalization"]["bytes"]) > 29 * 16 * KIB

    (plugins,) = [
        group for group in analysis["loaders"] if group["class_name"] == "heap.RetentionScenarios$PluginLoader"
    ]
    assert (plugins["loaders"], plugins["duplicate_classes"]) == ("20", "20")
    assert get_path_texts(plugins) == ['thread "reloader-N"', "java.lang.Thread.contextClassLoader"]
    assert int(plugins["retained_bytes"]) > 20 * 32 * KIB
    assert analysis["duplicate_classes"][0] == {"name": "heap.RetentionScenarios$Plugin", "copies": "20"}

    buffers = analysis["direct_buffers"][0]
    assert (buffers["holder"], buffers["buffers"]) == ("static heap.RetentionScenarios.buffers", "30")
    assert int(buffers["off_heap_bytes"]) == 30 * 100 * KIB


def assert_matches_dump_and_histogram(jvm):
    result = run_cli("heap", jvm.pid, "--json")
    live = json.loads(result.stdout)
    assert_holders(live)
    assert SECRET not in result.stdout
    if jvm.runtime.collector.startswith("zgc") and jvm.runtime.jdk.version < 21:
        assert "ZGC" in result.stderr and "heap dump instead" in result.stderr
        assert live["source"] == "HEAP_SOURCE_LIVE_DUMP"
    else:
        assert (live["source"], result.stderr) == ("HEAP_SOURCE_LIVE_SNAPSHOT", "")
        assert "(other)" not in index_classes(live)
        run_cli("heap", jvm.pid, "--hprof", jvm.directory / "snapshot.hprof")
        exported = run_cli_json("heap", jvm.directory / "snapshot.hprof")
        assert_holders(exported)
        assert normalize_sizes(get_class_sizes(exported, "heap.")) == normalize_sizes(get_class_sizes(live, "heap."))
        dumped = run_cli_json("heap", jvm.pid, "--dump")
        assert_holders(dumped)
        assert normalize_sizes(get_class_sizes(dumped, "heap.")) == normalize_sizes(get_class_sizes(live, "heap."))
        for name in ["Endpoint", "Matcher", "Job", "Account", "Audit", "Cached"]:
            retained = [
                int(index_classes(a)[f"heap.RetentionScenarios${name}"]["retained_bytes"]) for a in (live, dumped)
            ]
            assert retained[0] == pytest.approx(retained[1], rel=0.001), name
        assert int(dumped["bytes"]) == pytest.approx(int(live["bytes"]), rel=0.1 if "notes" in dumped else 0.03)

    expected, total = read_class_histogram(jvm, "heap.")
    actual = get_class_sizes(live, "heap.")
    expected.setdefault(
        "heap.RetentionScenarios$Cached", actual["heap.RetentionScenarios$Cached"]
    )  # Shenandoah's histogram clears soft references
    assert normalize_sizes(actual) == normalize_sizes(expected)
    # The histogram includes interned strings and archived objects that no heap object references.
    assert 0.6 * total < int(live["objects"]) < 1.05 * total
    assert jvm.agent_log_lines == []
    assert jvm.shut_down() == 0


def test_snapshot_matches_dump_and_histogram(launch_jvm, runtime, tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    assert_matches_dump_and_histogram(start_retention_scenarios(launch_jvm, runtime, env={"TMPDIR": str(temporary)}))
    assert list(temporary.glob("jvmwatch-dump*")) == []


LAYOUTS = {
    "wide": (8, ["-XX:-UseCompressedOops"]),
    "wide_classes": (8, ["-XX:-UseCompressedOops", "-XX:-UseCompressedClassPointers", "-Xshare:off"]),
    "based_and_aligned": (8, ["-XX:ObjectAlignmentInBytes=16", "-XX:HeapBaseMinAddress=100g", "-Xshare:off"]),
    "compact": (25, ["-XX:+UseCompactObjectHeaders"]),
    "compact_wide": (25, ["-XX:+UseCompactObjectHeaders", "-XX:-UseCompressedOops"]),
}


@pytest.mark.only(where=is_representative)
def test_snapshot_supports_other_object_layouts(launch_jvm, jdk):
    for min_version, flags in LAYOUTS.values():
        if jdk.version >= min_version:
            collector = "shenandoah" if min_version == 25 and len(flags) == 1 else "g1"
            assert_matches_dump_and_histogram(start_retention_scenarios(launch_jvm, Runtime(jdk, collector), flags))


def test_diff_reports_growth_and_excludes_weakly_reachable_objects(launch_jvm, tmp_path):
    jvm = start_retention_scenarios(launch_jvm, flags=["-Xmn64m", "-Xcheck:jni", f"-Dpassword={SECRET}"])
    saved, page = tmp_path / "before.pb", tmp_path / "heap.html"
    before = run_cli_json("heap", jvm.pid, "--save", saved, "--html", page)
    assert run_cli_json("heap", saved) == before
    for command in ["grow", "weak"]:
        jvm.send_line(command)
        jvm.expect("DONE")

    after = run_cli_json("heap", jvm.pid, "--diff", saved)
    growth = after["growth"][0]
    assert (growth["holder"], growth["growth_instances"]) == ("heap.RetentionScenarios$Audit.records", "5000")
    assert "heap.RetentionScenarios$Garbage" not in index_classes(after)
    assert int(after["weakly_reachable"]["bytes"]) > 16 * 64 * KIB

    (tmp_path / "before.json").write_text(json.dumps(before))
    text = run_cli("heap", jvm.pid, "--diff", tmp_path / "before.json").stdout
    assert re.search(
        r"\+\d+ KiB .* heap.RetentionScenarios\$Audit.records \(\+5000 x heap.RetentionScenarios\$Record\)", text
    )
    assert re.search(
        r"Suspect 1: .*2,000 x heap.RetentionScenarios\$Listener\n +held by +static heap.RetentionScenarios.endpoint",
        text,
    )
    assert SECRET.encode() not in text.encode() + saved.read_bytes() + page.read_bytes()
    assert "WARNING" not in jvm.stdout.text + jvm.stderr.text
