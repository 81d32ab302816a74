// The page of `jvmwatch gc`.

function renderHeapTimeline(timeline, limitBytes, getWallClockTime) {
  const getPoints = (field) => toArray(timeline).map((point) => [point.uptime_nanos, point[field]]);
  const heapUsedPoints = toArray(timeline).flatMap((p) =>
    [p.heap_high_bytes, p.heap_low_bytes].map((y) => [p.uptime_nanos, y]),
  );
  return renderTimeChart(
    [
      { label: "Live set", color: "live", points: getPoints("live_set_bytes"), borderWidth: 2.5, pointRadius: 1.5 },
      { label: "Heap used", color: "accent", points: heapUsedPoints, fill: "origin", borderWidth: 0.75 },
      { label: "Committed", color: "subtle", points: getPoints("committed_bytes"), stepped: true },
    ],
    [
      { label: "Full pause", color: "error", points: getPoints("full_pause_nanos") },
      { label: "Pause", color: "warning", points: getPoints("pause_nanos") },
    ],
    limitBytes,
    { getWallClockTime },
  );
}

const formatByteRate = (perSecond) => perSecond !== undefined && `${formatBytes(perSecond)}/s`;
const countRecentPauses = (row) => toNumber(row.count) - toNumber(row.downsampled_count);

function formatGrowthRate(perSecond, { start_uptime_nanos: start, end_uptime_nanos: end }) {
  const [seconds, unit] = toNumber(end) - toNumber(start) >= 2 * 86400e9 ? [86400, "day"] : [60, "min"];
  return `${perSecond < 0 ? "" : "+"}${formatBytes(seconds * perSecond)}/${unit}`;
}

function renderGcVerdict(report) {
  const [topFinding] = toArray(report.advice);
  const { log } = report;
  const recordedNanos = toNumber(report.end_uptime_nanos) - toNumber(report.start_uptime_nanos);
  const metadata = renderMetadata(
    ...describeRun(report.run),
    log && (log.files.length > 3 ? `${log.files.length} files` : log.files.join(", ")),
    log ? log.covered_nanos && `${formatDuration(log.covered_nanos)} logged` : `${formatDuration(recordedNanos)} recorded`,
    log?.unrecognized_lines && `${formatCount(log.unrecognized_lines)} of its GC lines not understood`,
    report.end_unix_nanos && formatPeriod(report),
    report.dropped_events && `${formatCount(report.dropped_events)} events dropped`,
  );
  if (!topFinding && log?.pauses_unknown) return renderVerdict("neutral", "No data", "The pauses are unknown", metadata);
  if (!topFinding && !report.pauses?.count) return renderVerdict("neutral", "No data", "No collection yet", metadata);
  if (!topFinding) return renderVerdict("success", "Healthy", "No tuning needed", metadata);
  const details = [createElement("p", topFinding.evidence), createElement("p.advice", topFinding.advice)];
  return renderVerdict(
    SEVERITY_CLASSES[topFinding.severity] ?? "neutral",
    formatEnum(topFinding.severity, "SEVERITY_"),
    topFinding.summary,
    details,
    metadata,
  );
}

function renderLogDetails({ log, phases, cpu_times: cpu, safepoints, allocation_stalls: stalls }) {
  if (!log) return [];
  const timeColumns = [
    { title: "Count", value: (row) => row.count, format: formatCount },
    { title: "Total", value: (row) => toNumber(row.total_nanos), format: formatDuration },
    { title: "Max", value: (row) => row.max_nanos, format: formatDuration },
  ];
  const renderTimes = (title, rows) => renderSortableTable([{ title, value: (row) => row.name }, ...timeColumns], rows);
  const otherTimes = [
    safepoints && { ...safepoints, name: "Safepoints of any kind" },
    safepoints?.time_to_safepoint && { ...safepoints.time_to_safepoint, name: "Time to safepoint" },
    stalls && { ...stalls, name: "Allocation stalls" },
    ...(cpu ? ["user", "system", "real"] : []).map((name) => ({
      name: `Pauses, ${name} time`,
      count: cpu.pauses,
      total_nanos: cpu[`${name}_nanos`],
    })),
  ];
  const runColumns = [
    { title: "Run", value: (row) => row.number, format: formatCount },
    { title: "JVM", value: (row) => describeRun(row.run).filter(Boolean).join(", ") },
    { title: "Started", value: (row) => row.run?.start_unix_nanos && formatUtcTime(row.run.start_unix_nanos) },
    { title: "Pauses", value: (row) => row.pauses, format: formatCount },
    { title: "Analyzed", value: (row) => (row.analyzed ? "yes" : "no") },
  ];
  const runs = log.runs.length > 1 ? log.runs.map((row, index) => ({ ...row, number: index + 1 })) : [];
  const examples = toArray(log.examples).map(({ file, line_number: line, text }) => `${file}:${line}: ${text}`);
  return [
    renderSection("Phases", "A phase can be part of another.", renderTimes("Phase", toArray(phases))),
    renderSection("Safepoints and CPU time", "", renderTimes("Time", otherTimes.filter(Boolean))),
    renderSection("JVM runs", "", renderSortableTable(runColumns, runs)),
    renderSection("GC lines that were not understood", "The first of them.", renderParagraphs("p", examples)),
  ];
}

views["jvmwatch.v1.GcReport"] = (report) => {
  const { pauses = {}, live_set: liveSet = {} } = report;
  const durationColumns = ["total", "p50", "p90", "p99", "max"].map((name) => ({
    title: name[0].toUpperCase() + name.slice(1),
    value: (row) => (name[0] === "p" && countRecentPauses(row) === 0 ? undefined : toNumber(row[`${name}_nanos`])),
    format: formatDuration,
  }));
  const kindColumn = { title: "Kind", value: (row) => formatEnum(row.kind, "PAUSE_KIND_") };
  const statisticColumns = [{ title: "Count", value: (row) => row.count, format: formatCount }, ...durationColumns];
  const percentileHint = report.history && "Percentiles exclude the downsampled period; the other figures are exact.";
  const ages = toArray(report.survivor_bytes_by_age);
  return [
    renderGcVerdict(report),
    renderSection("About the log", "", renderParagraphs("p", report.log?.notes)),
    renderTiles(
      ["Throughput", report.throughput !== undefined && `${(100 * report.throughput).toFixed(2)}%`],
      [
        `p99 of ${report.history ? "the last " : ""}${formatCount(countRecentPauses(pauses))} pauses`,
        countRecentPauses(pauses) && formatDuration(pauses.p99_nanos),
      ],
      ["Allocation", formatByteRate(report.allocation_bytes_per_second)],
      ["Promotion", formatByteRate(report.promotion_bytes_per_second)],
      [liveSet.upper_bound ? "Live set, at most" : "Live set", liveSet.measurements && formatBytes(liveSet.last_bytes)],
      ["Live-set trend", liveSet.bytes_per_second !== undefined && formatGrowthRate(liveSet.bytes_per_second, report)],
    ),
    renderSection(
      "Heap and pauses",
      describeDownsampling(report.history),
      renderHeapTimeline(report.timeline, report.run?.max_heap_bytes, createWallClock(report)),
    ),
    renderUsageHistory(report.history),
    renderSection("More advice", "", renderFindings(toArray(report.advice).slice(1))),
    renderSection(
      "Pauses by kind",
      percentileHint,
      renderSortableTable([kindColumn, ...statisticColumns], toArray(report.by_kind)),
    ),
    renderSection(
      "Pauses by cause",
      percentileHint,
      renderSortableTable(
        [kindColumn, { title: "Cause", value: (row) => row.cause }, ...statisticColumns],
        toArray(report.by_cause),
      ),
    ),
    ...renderLogDetails(report),
    renderSection(
      "Object ages",
      "Bytes in the survivor space by the number of collections survived, on average.",
      renderByteBarChart(
        ages.map((_, i) => `Age ${i + 1}`),
        ages,
      ),
    ),
  ];
};
