"""--class, --waste, --threads, unreachable objects and the page, on a heap with known sizes."""

import json
import random
import struct

from harness.browser import evaluate_async_script
from harness.cli import run_cli, run_cli_json
from harness.jdk_tools import run_tool
from harness.jdks import Runtime

MIB = 1 << 20
MAIN = "heap.QueryScenarios"
TICKET = f"{MAIN}$Ticket"
SECRET = "secret-marker-93d1"
# The expected sizes are those of 12-byte headers and 4-byte references.
FLAGS = ["-Xmx192m", "-XX:TieredStopAtLevel=1", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:-UseCompactObjectHeaders"]
QUERIES = ["--class", TICKET, "--waste", "--threads"]
TICKET_BYTES = 24 + 1024
SEAT_MAP_BYTES = MIB + 16

WAIT_FOR_INDEX_SCRIPT = """
const [browser] = queryAll(".browser");
if (browser.ariaBusy === "true") {
  await new Promise((resolve) => new MutationObserver(resolve).observe(browser, { attributes: true }));
}
const findText = (selector, text) => queryAll(selector).find((node) => node.textContent.includes(text));
"""


def assert_referrers(analysis):
    selection = analysis["selection"]
    retained_bytes = 4000 * TICKET_BYTES + SEAT_MAP_BYTES  # No single ticket retains the seat map
    assert (selection["instances"], int(selection["retained_bytes"])) == ("4000", retained_bytes)
    assert [(field["name"], int(field["retained_bytes"])) for field in selection["fields"]] == [
        (f"{TICKET}.payload", 4000 * 1024),
        (f"{TICKET}.seatMap", SEAT_MAP_BYTES),
    ]
    referrers = analysis["referrers"]
    assert [(row["holder"], row["instances"]) for row in referrers] == [
        (f"static {MAIN}.openTickets", "3000"),
        (f"{MAIN}$Archive.byCode", "1000"),
    ]
    assert [step["text"] for step in referrers[1]["path"]] == [
        f"static {MAIN}.archive",
        f"{MAIN}$Archive.byCode",
        "java.util.HashMap values",
    ]
    assert [int(row["retained_bytes"]) for row in referrers] == [
        3000 * TICKET_BYTES + SEAT_MAP_BYTES,
        1000 * TICKET_BYTES,
    ]
    (row,) = [row for row in analysis["classes"] if row["name"] == TICKET]
    assert int(row["retained_bytes"]) == retained_bytes


def assert_waste(analysis, jdk_version):
    waste = {
        (row["holder"].removeprefix(f"{MAIN}$Customer."), row["kind"].removeprefix("WASTE_")): int(row["wasted_bytes"])
        for row in analysis["waste"]
        if row["holder"].startswith(f"{MAIN}$Customer.") or row["holder"].endswith(".images")
    }
    assert waste == {
        ("country", "DUPLICATE_STRINGS"): 4990 * (24 + 16 + (48 if jdk_version == 8 else 24)),
        ("limits", "DUPLICATE_ARRAYS"): 4999 * 64,
        ("tags", "EMPTY_COLLECTIONS"): 5000 * (16 + 48),
        ("notes", "SPARSE_COLLECTIONS"): 5000 * 100 * 4,
        ("balance", "BOXED_NUMBERS"): 5000 * (24 + 4 - 8),
        (f"static {MAIN}.images", "DUPLICATE_ARRAYS"): 200_016,
    }
    sizes = [int(row["wasted_bytes"]) for row in analysis["waste"]]
    assert sizes == sorted(sizes, reverse=True)


def assert_threads(analysis, has_virtual_stacks):
    def round_mib(row, field="retained_bytes"):
        return round(int(row.get(field, 0)) / MIB)

    def summarize_thread(thread):
        frames = [(frame["method"], round_mib(frame)) for frame in thread["frames"] if round_mib(frame)]
        return thread["name"], round_mib(thread), thread.get("is_virtual", False), frames

    expected = [
        ("request-17", 7, False, [("parseBody", 1), ("handleRequest", 6)]),
        ("pinned-1", 5, True, [("handlePinnedRequest", 5)]),
        ("parked-1", 4, True, [("parseBody", 1), ("handleRequest", 3)]),
        ("request-18", 2, False, []),
    ]
    expected = [row for row in expected if has_virtual_stacks or not row[2]]
    threads = [thread for thread in analysis["threads"] if has_virtual_stacks or thread["name"].startswith("request-")]
    assert [summarize_thread(thread) for thread in threads[: len(expected)]] == expected
    assert round_mib(threads[len(expected) - 1], "thread_object_bytes") == 2


def test_queries_match_known_sizes_live_and_in_dump(launch_jvm, jdk):
    jvm = launch_jvm(MAIN, runtime=Runtime(jdk, "g1"), flags=FLAGS)
    jvm.expect("READY")
    for options, min_virtual_version in [([], 21), (["--dump"], 22)]:
        output = run_cli("heap", jvm.pid, *QUERIES, *options, "--json").stdout
        assert SECRET not in output
        analysis = json.loads(output)
        assert_referrers(analysis)
        assert_waste(analysis, jdk.version)
        assert_threads(analysis, jdk.version >= min_virtual_version)
        assert ("unreachable_bytes" in analysis) == bool(options)


def test_dump_file_shows_garbage_first_and_answers_in_text(launch_jvm, tmp_path):
    jvm = launch_jvm(MAIN, options=None, flags=[*FLAGS, "-Xms192m", "-Xmn128m"])
    jvm.expect("READY")
    jvm.send_line("discard")
    jvm.expect("READY")
    dump = tmp_path / "heap.hprof"
    run_tool(jvm.runtime.jdk, "jcmd", jvm.pid, "GC.heap_dump", "-all", dump)

    analysis = run_cli_json("heap", dump)
    garbage = {row["name"]: row for row in analysis["unreachable_classes"]}
    assert garbage[f"{MAIN}$Discarded"]["instances"] == "50000"
    assert int(analysis["unreachable_bytes"]) >= int(garbage["long[]"]["shallow_bytes"]) >= 50_000 * 1024
    assert not {"referrers", "waste", "threads", "index"} & analysis.keys()
    text = run_cli("heap", dump).stdout
    assert text.index("% of the dump") < text.index("Unreachable objects") < text.index("Suspect 1")

    text = run_cli("heap", dump, *QUERIES, "--save", tmp_path / "saved.pb").stdout
    for expected in [
        f"{TICKET}: 4,000 instances of 94 KiB, retaining 5.0 MiB",
        f"held by       static {MAIN}.openTickets",
        f"duplicate strings   {MAIN}$Customer.country",
        'Thread "request-17": 7.0 MiB',
        f"6.0 MiB  {MAIN}.handleRequest(QueryScenarios.java:",
    ]:
        assert expected in text
    assert SECRET not in text
    assert run_cli("heap", tmp_path / "saved.pb", *QUERIES).stdout == text
    errors = run_cli("heap", tmp_path / "saved.pb", "--class", "other", expected_status=1).stderr
    assert "no result for this --class" in errors

    assert run_cli_json("heap", dump, "--class", " ticket\r\n")["selection"]["instances"] == "4000"
    assert 'No loaded class matches "a.Absent"' in run_cli("heap", dump, "--class", "a.Absent").stdout
    assert "the name is empty" in run_cli("heap", dump, "--class", " ", expected_status=2).stderr


def test_page_walks_dominator_tree_and_leads_to_holders(launch_jvm, tmp_path):
    jvm = launch_jvm(MAIN, flags=FLAGS)
    jvm.expect("READY")
    run_cli("heap", jvm.pid, *QUERIES, "--html", tmp_path / "heap.html")
    rendered = evaluate_async_script(
        tmp_path / "heap.html",
        WAIT_FOR_INDEX_SCRIPT
        + """
        for (const via of ["loaded classes", ".openTickets", ".elementData", "[] →"]) {
          const summary = findText(".browser .tree summary", via);
          if (!summary.parentNode.open) summary.click();
        }
        const leaf = findText(".browser .tree .leaf", "Ticket.payload").textContent;
        findText(".browser .tree .link", "$Ticket").click();
        return { leaf, holders: getTexts(".holders summary"), path: getTexts(".holders .path .highlight"),
                 sections: getTexts("h2"), text: getTexts("main")[0] };""",
    )
    assert rendered["leaf"].endswith(f"{TICKET}.payload → 3,000 × byte[]")
    assert [holder.split(", ")[0] for holder in rendered["holders"]] == [
        f"3,000 held by static {MAIN}.openTickets",
        f"1,000 held by {MAIN}$Archive.byCode",
    ]
    assert rendered["path"] == [f"static {MAIN}.openTickets → java.util.ArrayList"]
    assert rendered["sections"][:3] == [f"Instances of {TICKET}", "Waste", "Threads"]
    for expected in ["retain 5.0 MiB", "Customer.notes", "7.0 MiBrequest-17", f"6.0 MiB{MAIN}.handleRequest"]:
        assert expected in rendered["text"]
    assert not any(word in rendered["text"] for word in ["undefined", "NaN", SECRET])


def test_page_of_many_classes_has_holders_of_each(launch_jvm, tmp_path):
    jvm = launch_jvm(MAIN, 40_000, flags=["-Xmx256m", "-XX:TieredStopAtLevel=1"])
    jvm.expect("READY")
    run_cli("heap", jvm.pid, "--html", tmp_path / "heap.html")
    holders = evaluate_async_script(
        tmp_path / "heap.html",
        WAIT_FOR_INDEX_SCRIPT
        + """
        return ["generated1000001", "generated1020000", "generated1040000"].flatMap((name) => {
          queryAll(".filter")[0].value = name;
          queryAll(".filter")[0].dispatchEvent(new Event("input"));
          return getTexts(".holders summary, .holders > p");
        });""",
    )
    assert [holder.split(", ")[0] for holder in holders] == [f"1 held by static {MAIN}.generated"] * 3


def encode_many_classes(count):
    """A dump of `count` classes with incompressible names. Each has one instance, in its own static field."""

    def encode_record(tag, body):
        return struct.pack(">BII", tag, 0, len(body)) + body

    generator = random.Random(1)
    names, heap = [encode_record(1, struct.pack(">Q", 1) + b"INSTANCE")], []
    for serial in range(2, count + 2):
        address = serial * 128
        names.append(encode_record(1, struct.pack(">Q", serial) + f"app/C{generator.getrandbits(128):x}".encode()))
        names.append(encode_record(2, struct.pack(">IQIQ", serial, address, 0, serial)))
        heap.append(struct.pack(">BQ56xHHQBQH", 0x20, address, 0, 1, 1, 2, address + 112, 0))
        heap.append(struct.pack(">BQIQI", 0x21, address + 112, 0, address, 0))
    header = b"JAVA PROFILE 1.0.2\0" + struct.pack(">IQ", 8, 0)
    return b"".join([header, *names, encode_record(0x0C, b"".join(heap))])


def test_page_omits_smallest_classes_to_stay_under_3_mb(tmp_path):
    (tmp_path / "heap.hprof").write_bytes(encode_many_classes(200_000))
    run_cli("heap", tmp_path / "heap.hprof", "--html", tmp_path / "heap.html")
    assert (tmp_path / "heap.html").stat().st_size < 3_000_000
    text = evaluate_async_script(
        tmp_path / "heap.html",
        WAIT_FOR_INDEX_SCRIPT + 'findText("td summary", "app.C").click(); return getTexts("main")[0];',
    )
    assert "smallest classes are omitted" in text
    assert "200,001Classes with instances" in text
    assert "1 held by static app.C" in text
