// The sections of `jvmwatch heap` for --class, --waste, --threads and unreachable objects.

const renderShallowSizes = (classes) => renderSortableTable(createClassColumns().slice(0, 3), toArray(classes), 10);

function renderUnreachableClasses(heap) {
  return renderSection(
    "Unreachable objects",
    `${formatBytes(heap.unreachable_bytes)}, which no other figure includes.`,
    renderShallowSizes(heap.unreachable_classes),
  );
}

function renderClassSelection({ query, selection = {}, referrers }) {
  if (!query?.class_pattern) return null;
  const renderReferrer = (referrer, index) =>
    createElement(
      "li",
      renderLazyDetails(
        `${formatBytes(referrer.retained_bytes)}: ${formatInstances(referrer)} held by ${referrer.holder}`,
        () => renderHolderPaths(referrer),
        index === 0,
      ),
    );
  const fieldColumns = [
    createTextColumn("Field", "name"),
    createNumberColumn("Objects", "retained_objects", formatCount),
    createNumberColumn("Retained", "retained_bytes", formatBytes),
  ];
  return renderSection(
    `Instances of ${query.class_pattern}`,
    "",
    createElement(
      "p",
      `${formatCount(selection.instances)} instances of ${formatBytes(selection.shallow_bytes)} retain ${formatBytes(selection.retained_bytes)}.`,
    ),
    renderLabeled("Holders", referrers, (rows) => renderPagedList("ul.lines.tree", rows, renderReferrer)),
    renderLabeled("Retained by field", selection.fields, (rows) => renderSortableTable(fieldColumns, rows, 10)),
    renderLabeled("Retained by class", selection.contents, renderShallowSizes),
  );
}

function renderWaste({ waste, waste_totals }) {
  const formatKind = (row) => formatEnum(row.kind, "WASTE_");
  const renderHolder = (row) => (row.path ? renderLazyDetails(row.holder, () => renderHolderPath(row.path)) : row.holder);
  const columns = [
    { ...createTextColumn("Holder", "holder"), render: renderHolder },
    { title: "Kind", value: formatKind },
    createTextColumn("Class", "class_name"),
    createNumberColumn("Objects", "instances", formatCount),
    createNumberColumn("Wasted", "wasted_bytes", formatBytes),
  ];
  const totals = toArray(waste_totals).map((row) => `${formatBytes(row.wasted_bytes)} in ${formatKind(row)}`);
  return renderSection("Waste", `A fix would save ${totals.join(", ")}.`, renderSortableTable(columns, toArray(waste), 15));
}

function renderHeapThreads({ threads, thread_totals: totals = {} }) {
  const renderLine = (selector, bytes, ...text) =>
    createElement(selector, createElement("b.size", bytes && formatBytes(bytes)), text);
  const renderStack = (thread) =>
    createElement(
      "ol.lines.tree",
      toArray(thread.frames).map((frame) => [
        renderLine(
          getOrigin(frame) === "application" ? "li" : "li.jdk",
          frame.retained_bytes,
          formatFrame(frame),
          frame.retained_class && createElement("i", ` → ${frame.retained_class}`),
        ),
        frame.omitted_callers && renderLine("li.jdk", 0, `… ${formatCount(frame.omitted_callers)} frames omitted`),
      ]),
      renderLine("li.jdk", thread.thread_object_bytes, "the Thread object, its task and its thread-locals"),
    );
  const renderThread = (thread, index) => {
    const label = [createElement("b.size", formatBytes(thread.retained_bytes)), thread.name, thread.is_virtual && " (virtual)"];
    return createElement(
      "li",
      renderLazyDetails(label, () => renderStack(thread), index === 0),
    );
  };
  return renderSection(
    "Threads",
    `${formatBytes(totals.retained_bytes)} is retained by one of ${formatCount(totals.threads)} threads, and ${formatBytes(totals.shared_bytes)} by several.`,
    threads && renderPagedList("ul.lines.tree", threads, renderThread),
  );
}
