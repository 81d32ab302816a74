"""HTML reports, rendered in Chromium."""

from harness.browser import evaluate_script
from harness.cli import run_cli, run_cli_json
from harness.report_files import encode_report

MARKUP = "</script><img src=x onerror=console.log(1)><!--<script>"

IS_PAINTED_SCRIPT = """const isPainted = (canvas) =>
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);"""


def test_gc_page_renders_charts_and_sorts_tables(launch_jvm, tmp_path):
    flags = ["-Xmx64m", "-Xmn8m"]
    jvm = launch_jvm("cli.Workload", "retain:4", "churn:100", "gc:1", "retain:4", "churn:100", "gc:2", flags=flags)
    jvm.shut_down()
    report = run_cli_json("gc", jvm.output_directory, "--html", tmp_path / "gc.html")
    rendered = evaluate_script(
        tmp_path / "gc.html",
        IS_PAINTED_SCRIPT
        + """
        const table = findSection("Pauses by kind");
        const getCounts = () => [...table.querySelectorAll("td:nth-child(2)")].map((cell) => Number(cell.textContent));
        const sorted = [0, 1].map(() => (table.querySelector("th:nth-child(2) button").click(), getCounts()));
        const series = Chart.getChart(queryAll("canvas")[0]).data.datasets.map(({ label }) => label);
        const axisMax = Chart.getChart(queryAll("canvas")[0]).scales.pause.max;
        return { axisMax, first: getTexts(".page > *")[0], sorted, series,
                 painted: queryAll("canvas").map(isPainted) };""",
    )
    assert report["advice"][0]["evidence"] in rendered["first"]
    counts = sorted(int(row["count"]) for row in report["by_kind"])
    assert rendered["sorted"] == [counts[::-1], counts]
    assert {"Heap used", "Live set", "Pause", "Full pause", "Limit"} <= set(rendered["series"])
    assert 1 <= rendered["axisMax"] / int(report["pauses"]["max_nanos"]) <= 4
    assert all(rendered["painted"])


def test_heap_page_zooms_and_escapes_names(launch_jvm, tmp_path):
    jvm = launch_jvm("cli.RetainedObjects", MARKUP, flags=["-Xmx96m"])
    jvm.expect("READY")
    heap = run_cli_json("heap", jvm.pid, "--html", tmp_path / "heap.html")
    rendered = evaluate_script(
        tmp_path / "heap.html",
        """
        const findBar = () => queryAll(".icicle .branch > button")
            .find((node) => node.title.startsWith("cli.RetainedObjects$Batch"));
        const getShare = () => findBar().offsetWidth / queryAll(".icicle")[0].offsetWidth;
        const shares = [getShare(), (findBar().click(), getShare()),
                        (queryAll(".trail button")[0].click(), getShare())];
        return { text: getTexts("main")[0], verdict: getTexts("h1")[0], shares,
                 injected: queryAll("img, main script").length };""",
    )
    assert heap["suspects"][0]["holder"] in rendered["verdict"]
    assert rendered["shares"][0] == rendered["shares"][2] < 0.9 < rendered["shares"][1]
    assert MARKUP in rendered["text"]
    assert rendered["injected"] == 0
    assert "undefined" not in rendered["text"]
    assert "NaN" not in rendered["text"]


def test_report_page_renders_verdict_and_suspects(launch_jvm, tmp_path):
    jvm = launch_jvm("cli.Workload", flags=["-Xmx48m", "-XX:+ExitOnOutOfMemoryError"], options="sample=64k")
    jvm.expect("READY")
    jvm.send_line("retain:99")
    assert jvm.wait() == 3
    report = run_cli_json("report", jvm.output_directory, "--html", tmp_path / "report.html")
    rendered = evaluate_script(
        tmp_path / "report.html",
        IS_PAINTED_SCRIPT
        + """
        const flames = [...findSection("Surviving allocations").querySelectorAll("button")].map((bar) => bar.title);
        return { first: getTexts(".page > *")[0], text: getTexts("main")[0], sections: getTexts("h2"), flames,
                 path: getTexts(".path")[0], painted: queryAll("canvas").map(isPainted) };""",
    )
    assert all(sentence in rendered["first"] for sentence in [report["headline"][1:], *report["advice"]])
    assert rendered["sections"][:4] == ["Heap and pauses", "Suspects", "Retained sizes", "Surviving allocations"]
    assert "cli.Workload.RETAINED" in rendered["path"]
    assert any(title.startswith("cli.Workload.runStep") for title in rendered["flames"])
    assert all(rendered["painted"])
    assert "undefined" not in rendered["text"]
    assert "NaN" not in rendered["text"]


def test_report_page_shows_native_frames_with_and_without_java_stack(tmp_path):
    native_frames = 'native_frames { library: "libz.so" offset: 255 } native_frames { function: "<b>" library: "a" }'
    java_frames = 'frames { class_name: "com.acme.Image" method: "save" }'
    (tmp_path / "report.pb").write_bytes(
        encode_report(f"""
        format_version: 1 verdict: VERDICT_LEAK resource: RESOURCE_NATIVE headline: "state of native memory"
        suspects {{ summary: "first" allocation_stacks {{ {native_frames} {java_frames} }} }}
        suspects {{ summary: "second" allocation_stacks {{ {native_frames} }} }}""")
    )
    run_cli("report", tmp_path / "report.pb", "--html", tmp_path / "report.html")
    lines = evaluate_script(tmp_path / "report.html", 'return getTexts(".suspect li");')
    assert lines == ["libz.so+0xff", "<b> (a)", "com.acme.Image.save", "libz.so+0xff", "<b> (a)"]


def test_report_page_wraps_long_names_and_folds_library_frames(tmp_path):
    name = "com.acme." + "AbstractSingletonProxyFactoryBean" * 5
    frame = 'frames {{ class_name: "{}" method: "run" origin: CLASS_ORIGIN_{} }}'.format
    frames = frame("org.hibernate.internal.Loader", "LIBRARY") * 100 + frame(name, "APPLICATION")
    (tmp_path / "report.pb").write_bytes(
        encode_report(f"""
        format_version: 1 verdict: VERDICT_OVERLOAD trigger: TRIGGER_EXHAUSTION resource: RESOURCE_FILE_DESCRIPTORS
        headline: "out of {name}" evidence: "{name}" advice: "{name}" notes: "{name}" run {{ main: "{name}" }}
        time_unix_nanos: 1799291564000000000 trend {{ shape: GROWING duration_nanos: 60000000000 }}
        limit {{ value: 1024 used: 1024 setting: "{name}" }} failure {{ thread: "{name}" {frames} }}
        suspects {{ summary: "{name}" threads: 100 path {{ name: "{name}" }} allocation_stacks {{ {frames} }} }}
        related_failures {{ description: "Java heap space" thread: "{name}" count: 8 }}
        threads {{ name: "{name}" threads: 100 {frames} }} account {{ resident_bytes: 9 heap_bytes: 9 }}
        heap {{ classes {{ name: "{name}" instances: 123456789 shallow_bytes: 123456789 retained_bytes: 1 }}
                loaders {{ class_name: "{name}" holder: "{name}" }} }}""")
    )
    run_cli("report", tmp_path / "report.pb", "--html", tmp_path / "report.html")
    rendered = evaluate_script(
        tmp_path / "report.html",
        """
        const frames = getTexts(".suspect .lines:not(.path, details *) > li:not(.folded), .suspect summary");
        for (const node of queryAll("details")) node.open = true;
        const overflowing = queryAll("html, body *")
            .filter((node) => node.clientWidth > 0 && node.scrollWidth > node.clientWidth + 1);
        return { width: innerWidth, frames, text: getTexts("main")[0],
                 overflowing: overflowing.map((node) => `${node.tagName}.${node.className}`) };""",
        width=400,
    )
    assert (rendered["width"], rendered["overflowing"]) == (400, [])
    assert rendered["frames"] == ["org.hibernate.internal.Loader.run", "99 frames in org.hibernate", f"{name}.run"]
    for expected in (
        "Failed at 2027-01-07 03:12:44 UTC. The growth began at about 2027-01-07 03:11:44 UTC.",
        "Opened at",
        "Spread over 100 threads",
        "Followed by8 × Java heap space",
        "1,024In use",
    ):
        assert expected in rendered["text"]
