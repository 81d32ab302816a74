"""The allocator hooks count each allocation once, find its stacks, and do not harm the JVM.

--stress increases the iteration counts and durations.
"""

import re

import pytest

from harness.cli import run_cli
from harness.differential import assert_agent_is_unobservable
from harness.jdk_tools import run_tool
from harness.paths import TEST_APPS
from harness.process import run_command
from harness.third_party_agents import extract_async_profiler

SCENARIOS = "agent.NativeHookScenarios"
FLAGS = ["-Xmx64m", "-XX:MaxDirectMemorySize=1g"]
BLOCK_BYTES, FUNCTION_COUNT, EXIT_STATUS = 8 << 20, 12, 7
PRELOADS = {"glibc": "", "jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4"}
PROFILER_OPTIONS = "start,nativemem=1m,quiet,file=profile.jfr"


def start_scenarios(launch_jvm, flags=(), allocator="glibc", options="native=on", **settings):
    env = {"LD_PRELOAD": PRELOADS[allocator]}
    jvm = launch_jvm(SCENARIOS, TEST_APPS, flags=[*FLAGS, *flags], env=env, options=f"pprof=on,{options}", **settings)
    jvm.expect("READY")
    assert "cannot be preloaded" not in jvm.stderr.text
    return jvm


def set_native_mode(jvm, mode):
    """With "on", the agent also hooks new libraries and sweeps the samples before it responds."""
    assert f"native sampling is {mode}" in run_cli("attach", jvm.pid, f"native={mode}").stdout


def run_method(jvm, name):
    jvm.send_line(name)
    jvm.expect("DONE")


def read_live_stacks(jvm):
    """Returns the bytes and the function names, innermost first, of each site. The first name is the library."""
    set_native_mode(jvm, "on")
    profile = jvm.directory / "native.pb.gz"
    profile.write_bytes(jvm.http_get("/debug/pprof/native"))
    traces = run_command("go", "tool", "pprof", "-traces", "-unit=B", "-symbolize=none", profile)
    return [(int(size), names.split()) for size, names in re.findall(r"^ *(\d+)B +(.*?)^-----", traces, re.M | re.S)]


def select_stacks(stacks, method):
    return [(size, names) for size, names in stacks if f"{SCENARIOS}.{method}" in names]


def check_each_function_is_counted_once(jvm):
    set_native_mode(jvm, "on")
    run_method(jvm, "allocateWithEachFunction")
    stacks = select_stacks(read_live_stacks(jvm), "allocateWithEachFunction")
    assert sum(size for size, _ in stacks) == pytest.approx(FUNCTION_COUNT * BLOCK_BYTES, rel=0.001), stacks
    assert {names[0] for _, names in stacks} == {"libnative_allocations.so"}
    assert all("Java_agent_NativeHookScenarios_allocate" in names for _, names in stacks)
    run_method(jvm, "releaseAll")
    assert select_stacks(read_live_stacks(jvm), "allocateWithEachFunction") == []


def switch_sampling_under_stress(jvm, round_count):
    if round_count > 0:
        run_method(jvm, "startStress")
    for mode in ["on", "off"] * round_count + ["on"]:
        set_native_mode(jvm, mode)
        run_method(jvm, "waitForProgress")
    jvm.send_line("exit")
    assert jvm.wait() == EXIT_STATUS, jvm.stderr.text
    assert [line for line in jvm.agent_log_lines if "native_sampling" in line] == []


@pytest.mark.parametrize("allocator", PRELOADS)
def test_each_function_is_counted_once_and_switching_is_safe(launch_jvm, allocator, select_scale):
    jvm = start_scenarios(launch_jvm, allocator=allocator)
    check_each_function_is_counted_once(jvm)
    set_native_mode(jvm, "off")
    check_each_function_is_counted_once(jvm)
    switch_sampling_under_stress(jvm, select_scale(2, 2000))


def test_java_stacks_are_complete_and_switching_is_safe(launch_jvm, jdk, select_scale):
    compiler_flags = ["-XX:-TieredCompilation", "-Xbatch"]  # The loop is compiled and inlined before it ends
    jvm = start_scenarios(launch_jvm, runtime=jdk, flags=["-Xcheck:jni", *compiler_flags])
    set_native_mode(jvm, "on")
    methods = ["allocateInCompiledCode", "allocateDirectBuffer", "leakInflaterWindows"]
    for method in methods + (["allocateOnVirtualThread"] if jdk.version >= 21 else []):
        run_method(jvm, method)
    stacks = read_live_stacks(jvm)

    ((size, names),) = select_stacks(stacks, "allocateInCompiledCode")
    own_methods = [name.removeprefix(f"{SCENARIOS}.") for name in names if name.startswith(SCENARIOS)]
    assert (size, own_methods) == (BLOCK_BYTES, ["allocate", "allocateInlined", "allocateInCompiledCode", "main"])
    size, names = max(select_stacks(stacks, "allocateDirectBuffer"))
    assert (size, names[0]) == (pytest.approx(BLOCK_BYTES, rel=0.001), "libjvm.so")
    # 250 samples are expected, with a standard deviation of 15.
    window_bytes = sum(size for size, _ in select_stacks(stacks, "inflateFirstByte"))
    assert window_bytes == pytest.approx(2000 * 32768, rel=0.5)
    if jdk.version >= 21:
        size, names = max(select_stacks(stacks, "allocateAfterYield"))
        assert (size, [name for name in names if "ForkJoin" in name]) == (BLOCK_BYTES, [])
    switch_sampling_under_stress(jvm, select_scale(1, 2000))
    assert "PrimitiveArrayCritical" not in jvm.stdout.text


@pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 22)
def test_foreign_function_calls_of_malloc_have_java_stack(launch_jvm, jdk):
    jvm = start_scenarios(launch_jvm, runtime=jdk, flags=["--enable-native-access=ALL-UNNAMED", "-Xbatch"])
    run_method(jvm, "allocateByDowncall")
    stacks = select_stacks(read_live_stacks(jvm), "allocateByDowncall")
    # Class loading may add small samples.
    assert sum(size // BLOCK_BYTES for size, _ in stacks) == 2


@pytest.mark.parametrize("order", ["profiler_first", "profiler_started_later", "profiler_loaded_later"])
def test_hooks_chain_with_async_profiler(launch_jvm, tmp_path, order, select_scale):
    if order == "profiler_loaded_later" and not select_scale(default=False, stress=True):
        pytest.skip("a sweep can race the start of the profiler")
    library = extract_async_profiler(tmp_path)
    flags = {
        "profiler_first": [f"-agentpath:{library}={PROFILER_OPTIONS}"],
        "profiler_started_later": [f"-agentpath:{library}"],
    }
    jvm = start_scenarios(launch_jvm, flags=flags.get(order, []), options="native=off")
    if order != "profiler_first":
        set_native_mode(jvm, "on")
        output = run_tool(jvm.runtime.jdk, "jcmd", jvm.pid, "JVMTI.agent_load", library, f'"{PROFILER_OPTIONS}"')
        assert "return code: 0" in output
    check_each_function_is_counted_once(jvm)
    switch_sampling_under_stress(jvm, select_scale(0, 500))
    summary = run_tool(jvm.runtime.jdk, "jfr", "summary", jvm.directory / "profile.jfr")
    assert re.search(r"profiler\.Malloc +[1-9]", summary)


@pytest.mark.only(where=lambda runtime: runtime.jdk.version in (8, 25))
def test_sampling_is_unobservable_with_dlopen_fork_and_allocation_during_exit(launch_jvm, jdk, select_scale):
    for _ in range(select_scale(1, 200)):
        _, observation = assert_agent_is_unobservable(
            launch_jvm, SCENARIOS, TEST_APPS, 1200, runtime=jdk, flags=FLAGS, options="native=on"
        )
        assert (observation.exit_status, observation.stdout) == (EXIT_STATUS, b"finished\n")


@pytest.mark.only(where=lambda runtime: runtime.is_concurrent and runtime.jdk.version in (17, 25))
def test_stack_walk_is_safe_during_concurrent_collections(launch_jvm, runtime, select_scale):
    switch_sampling_under_stress(start_scenarios(launch_jvm, runtime=runtime), select_scale(1, 2000))
