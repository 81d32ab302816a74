// The page of `jvmwatch report`.

const formatMethod = (frame) => `${frame.class_name}.${frame.method}`;

function formatFrame(frame) {
  const location = frame.native ? "native" : [frame.file, frame.line].filter(Boolean).join(":");
  return location ? `${formatMethod(frame)}(${location})` : formatMethod(frame);
}

function formatNativeFrame({ library, function: name, offset = 0 }) {
  if (!library) return name ?? "unknown code";
  return name ? `${name} (${library})` : `${library}+0x${toNumber(offset).toString(16)}`;
}

// A frame of an older report has no origin.
const getOrigin = (frame) => formatEnum(frame.origin ?? (isJdkName(frame.class_name ?? "") ? "jdk" : "application"), "CLASS_ORIGIN_");

// Without application frames, libraries take their place, and then the JDK.
const findShownOrigin = (frames) =>
  ["application", "library"].find((origin) => frames.some((frame) => getOrigin(frame) === origin)) ?? "jdk";

const findApplicationFrame = (frames) => {
  const origin = findShownOrigin(frames);
  return frames.find((frame) => getOrigin(frame) === origin);
};

function describeFrameRun(frames) {
  const libraryFrames = frames.filter((frame) => getOrigin(frame) !== "jdk");
  const getPackagePrefix = ({ class_name = "" }) => class_name.replace(/\.[^.]*$/, "").split(".", 2).join(".");
  const packages = [...new Set((libraryFrames.length > 0 ? libraryFrames : frames).map(getPackagePrefix))];
  const frameCount = frames.reduce((sum, frame) => sum + 1 + toNumber(frame.omitted_callers), 0);
  return `${formatCount(frameCount)} frames in ${packages.slice(0, 3).join(", ")}${packages.length > 3 ? " and others" : ""}`;
}

// Shows the innermost native frames, and collapses the others.
function renderNativeFrames(frames) {
  const MAX_SHOWN_FRAMES = 4;
  const lines = frames.map((frame) => createElement("li", formatNativeFrame(frame)));
  const folded = lines.length > MAX_SHOWN_FRAMES + 1 ? lines.splice(MAX_SHOWN_FRAMES) : [];
  const summary = createElement("summary", `${folded.length} native frames`);
  return [lines, folded.length > 0 && createElement("li.folded", createElement("details", summary, createElement("ol.lines", folded)))];
}

// Shows the innermost frame and the application's first frames, and collapses each run of other frames.
function renderStackTrace(stack, nativeFrames = []) {
  const MAX_SHOWN_FRAMES = 8;
  const frames = toArray(stack);
  const [shownOrigin, applicationFrame] = [findShownOrigin(frames), findApplicationFrame(frames)];
  const renderFrame = (frame) => [
    createElement(frame === applicationFrame ? "li.highlight" : getOrigin(frame) === "application" ? "li" : "li.jdk", formatFrame(frame)),
    frame.omitted_callers && createElement("li.jdk", `… ${formatCount(frame.omitted_callers)} frames omitted`),
  ];
  const renderRun = (run) =>
    run.length < 2
      ? run.map(renderFrame)
      : createElement(
          "li.folded",
          createElement("details", createElement("summary", describeFrameRun(run)), createElement("ol.lines", run.map(renderFrame))),
        );
  const [lines, run] = [[], []];
  let shownCount = 0;
  for (const frame of frames) {
    if (shownCount === 0 || (getOrigin(frame) === shownOrigin && shownCount < MAX_SHOWN_FRAMES)) {
      lines.push(renderRun(run.splice(0)), renderFrame(frame));
      shownCount++;
    } else {
      run.push(frame);
    }
  }
  return createElement("ol.lines", renderNativeFrames(nativeFrames), lines, renderRun(run));
}

const STACK_LABELS = {
  RESOURCE_THREADS: "Started at",
  RESOURCE_METASPACE: "Defined at",
  RESOURCE_CLASS_METASPACE: "Defined at",
  RESOURCE_CODE_CACHE: "Defined at",
  RESOURCE_FILE_DESCRIPTORS: "Opened at",
  RESOURCE_MEMORY_MAPPINGS: "Mapped at",
};
const COUNTED_RESOURCES = ["RESOURCE_THREADS", "RESOURCE_FILE_DESCRIPTORS", "RESOURCE_MEMORY_MAPPINGS"];

const isFailureReport = (report) => ["TRIGGER_EXHAUSTION", "TRIGGER_THRASHING"].includes(report.trigger);

// The start is approximate, because a trend's duration excludes GC pauses.
function describeTimes(report) {
  const MAX_FORECAST_SECONDS = 10 * 365 * 86400;
  const time = toNumber(report.time_unix_nanos);
  if (time <= 0) return "";
  const hasProblem = report.verdict !== "VERDICT_HEALTHY";
  const trend = [report.trend, report.suspects?.[0].trend].find((candidate) => candidate?.shape === "GROWING");
  const forecastSeconds = isFailureReport(report) ? 0 : toNumber(report.exhaustion_seconds);
  const hasForecast = forecastSeconds > 0 && forecastSeconds < MAX_FORECAST_SECONDS;
  return [
    `${isFailureReport(report) ? "Failed at" : "As of"} ${formatUtcTime(time)}.`,
    hasProblem && trend && `The growth began at about ${formatUtcTime(time - toNumber(trend.duration_nanos))}.`,
    hasProblem && hasForecast && `Expected to run out at ${formatUtcTime(time + 1e9 * forecastSeconds)}.`,
  ].filter(Boolean).join(" ");
}

function renderRelatedFailures(report) {
  const renderFailure = ({ count, description = "", thread, time_unix_nanos }) =>
    createElement(
      "li",
      `${count > 1 ? `${formatCount(count)} × ` : ""}${description}${thread ? ` on thread "${thread}"` : ""}`,
      time_unix_nanos && createElement("i", `${count > 1 ? ", last" : ""} at ${formatUtcTime(time_unix_nanos)}`),
    );
  return renderLabeled(isFailureReport(report) ? "Followed by" : "Recent failures", report.related_failures, (failures) =>
    createElement("ol.lines.related", failures.map(renderFailure)),
  );
}

const describeThreads = (group) =>
  `${formatCount(group.threads)} × "${group.name}", ${formatEnum(group.state, "THREAD_STATE_")}`;

function describeTrend(trend = {}, formatAmount) {
  if (trend.shape === "STABLE") return `Stable for ${formatDuration(trend.duration_nanos)}.`;
  if (trend.shape !== "GROWING") return "";
  return `Grew by ${formatAmount(trend.growth)} in ${formatDuration(trend.duration_nanos)}.`;
}

function renderReportSuspect(suspect, index, formatAmount, stackLabel) {
  const renderAllocationSite = (site) =>
    renderLabeled(
      `${stackLabel}${site.share ? ` (${formatPercent(site.share)} of its samples)` : ""}`,
      site.frames ?? site.native_frames,
      () => renderStackTrace(site.frames, site.native_frames),
    );
  const renderConsumer = (group) =>
    renderLabeled(`Consumer: ${describeThreads(group)}`, group.frames, renderStackTrace);
  const [first, ...others] = toArray(suspect.allocation_stacks).map(renderAllocationSite);
  return createElement(
    ".suspect",
    createElement("h3", `${index + 1}. ${suspect.summary}`),
    createElement("p", describeTrend(suspect.trend, formatAmount), suspect.threads > 1 && ` Spread over ${formatCount(suspect.threads)} threads.`),
    createElement(
      ".columns",
      (suspect.holder || suspect.path || suspect.consumers) && createElement("", renderHolderPaths({ path: suspect.holder && [{ text: suspect.holder }], ...suspect }), toArray(suspect.consumers).map(renderConsumer)),
      createElement(
        "",
        first,
        others.length > 0 && createElement("details", createElement("summary", "Other stacks"), others),
      ),
    ),
  );
}

function renderMemoryBreakdown(breakdown) {
  if (!breakdown) return null;
  const categories = [
    "heap",
    "metaspace",
    "code",
    "stack",
    "direct",
    "malloc_in_use",
    "malloc_retained",
    "file",
    "unexplained",
  ];
  const knownCategories = categories.filter((category) => breakdown[`${category}_bytes`] !== undefined);
  const limit = breakdown.container_limit_bytes
    ? `, against a container limit of ${formatBytes(breakdown.container_limit_bytes)}`
    : "";
  return renderSection(
    "Process memory",
    `${formatBytes(breakdown.resident_bytes)} resident${limit}.`,
    renderByteBarChart(
      knownCategories.map((category) => formatEnum(category, "")),
      knownCategories.map((category) => breakdown[`${category}_bytes`]),
    ),
  );
}

function renderLiveAllocations(sites) {
  const stacks = toArray(sites)
    .filter((site) => site.live_bytes)
    .map((site) => ({
      frames: [site.class_name ?? "other sites", ...toArray(site.frames).map(formatMethod)],
      bytes: toNumber(site.live_bytes),
    }));
  return renderSection(
    "Surviving allocations",
    "Allocation sites of live objects, estimated from samples. Callers are on top; click to zoom.",
    renderFlameGraph("All survivors", stacks),
  );
}

const VERDICT_CLASSES = { VERDICT_HEALTHY: "success", VERDICT_INCONCLUSIVE: "neutral", VERDICT_LEAK: "error" };

views["jvmwatch.v1.Report"] = (report) => {
  const { limit = {}, trend = {}, failure = {}, headline = "" } = report;
  const formatAmount = COUNTED_RESOURCES.includes(report.resource) ? formatCount : formatBytes;
  const stackLabel = STACK_LABELS[report.resource] ?? "Allocated at";
  const threadColumns = [
    { title: "Name", value: (row) => row.name },
    { title: "Threads", value: (row) => row.threads, format: formatCount },
    { title: "State", value: (row) => formatEnum(row.state, "THREAD_STATE_") },
    {
      title: "At",
      value: (row) =>
        row.frames && formatFrame(findApplicationFrame(row.frames)),
    },
  ];
  return [
    renderVerdict(
      VERDICT_CLASSES[report.verdict] ?? "warning",
      formatEnum(report.verdict, "VERDICT_"),
      headline.charAt(0).toUpperCase() + headline.slice(1),
      createElement("p.times", describeTimes(report)),
 renderParagraphs("p", report.evidence),
      renderParagraphs("p.advice", report.advice),
 renderRelatedFailures(report),
      renderMetadata(
        ...describeRun(report.run),
        
        report.confidence && `${formatEnum(report.confidence, "CONFIDENCE_")} confidence`,
      ),
    ),
    renderTiles(
      ["In use", limit.used && formatAmount(limit.used)],
      [limit.setting ? `Limit (${limit.setting})` : "Limit", limit.value && formatAmount(limit.value)],
      ["Growth", trend.shape === "GROWING" && `${formatAmount(60 * toNumber(trend.growth_per_second))}/min`],
      ["Time to exhaustion", report.exhaustion_seconds && formatDuration(report.exhaustion_seconds * 1e9)],
      ["Uptime", report.uptime_nanos && formatDuration(report.uptime_nanos)],
    ),
    renderSection(
      "Heap and pauses",
      describeDownsampling(report.history),
      renderHeapTimeline(report.timeline, report.run?.max_heap_bytes, createWallClock(report.history?.period)),
    ),
    renderSection(
      "Suspects",
      "",
      toArray(report.suspects).map((suspect, index) => renderReportSuspect(suspect, index, formatAmount, stackLabel)),
    ),
    renderDominatorTree(report.heap?.dominators),
    renderLiveAllocations(report.allocation_sites),
    renderSection(
      `Failure${failure.thread ? ` in thread "${failure.thread}"` : ""}`,
      failure.description,
      failure.frames && renderStackTrace(failure.frames),
    ),
    renderUsageHistory(report.history),
    renderSection("Settings", "", renderFindings(report.findings)),
    renderMemoryBreakdown(report.account),
    renderSection("Threads", "", renderSortableTable(threadColumns, toArray(report.threads), 10)),
    renderHeapTables(report.heap ?? {}),
    renderSection("Limitations of this report", "", renderParagraphs("p", report.notes)),
  ];
};
