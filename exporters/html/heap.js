// The page of `jvmwatch heap`, and the sections that it shares with `jvmwatch report`.

const formatInstances = ({ instances, class_name }) =>
  instances > 1 ? `${formatCount(instances)} × ${class_name}` : class_name;

function renderHolderPath(path) {
  const renderStep = (step) =>
    createElement(
      step.application ? "li.highlight" : "li",
      step.text ?? step.name,
      step.class_name && createElement("i", ` → ${formatInstances(step)}`),
    );
  return createElement("ol.lines.path", toArray(path).map(renderStep));
}

const renderLabeled = (label, items, render) =>
  toArray(items).length > 0 && [createElement("h4", label), render(items)];

const renderHolderPaths = (holder) => [
  renderLabeled("Held by", holder.path, renderHolderPath),
  renderLabeled("Also held by", holder.other_path, renderHolderPath),
];

function renderHeapSuspect(holder, index, heapBytes) {
  const size = `${formatBytes(holder.retained_bytes)} (${formatPercent(toNumber(holder.retained_bytes) / heapBytes)})`;
  const renderClass = (heapClass) =>
    createElement(
      "li",
      `${formatCount(heapClass.instances)} × ${heapClass.name}`,
      createElement("i", ` ${formatBytes(heapClass.shallow_bytes)}`),
    );
  const remarks = [
    holder.soft_bytes && `${formatBytes(holder.soft_bytes)} are only softly reachable.`,
    holder.finalizer_bytes && `${formatBytes(holder.finalizer_bytes)} are awaiting finalization.`,
    holder.off_heap_bytes && `It also holds ${formatBytes(holder.off_heap_bytes)} outside the heap.`,
  ];
  return createElement(
    ".suspect",
    createElement("h3", `${index + 1}. ${size}: ${formatInstances(holder) ?? ""}`),
    createElement("p", remarks.filter(Boolean).join(" ")),
    createElement(
      ".columns",
      createElement("", renderHolderPaths(holder)),
      createElement(
        "",
        renderLabeled("Contents", holder.contents, (contents) => createElement("ul.lines", contents.map(renderClass))),
      ),
    ),
  );
}

function renderDominatorTree(root = {}) {
  const toIcicleNode = (node) => ({
    name: node.class_name ? formatInstances(node) : "smaller objects",
    detail: node.via,
    bytes: toNumber(node.retained_bytes),
    children: toArray(node.children).map(toIcicleNode),
  });
  return renderSection(
    "Retained sizes",
    "Each bar retains the bars below it. Click one to zoom in, and a bar above it to zoom out.",
    renderIcicle({ ...toIcicleNode(root), name: "Reachable heap" }),
  );
}

const RETAINED_COLUMN = { title: "Retained", value: (row) => row.retained_bytes, format: formatBytes };

const createClassColumns = (renderName) => [
  { ...createTextColumn("Class", "name"), render: renderName },
  createNumberColumn("Instances", "instances", formatCount),
  createNumberColumn("Shallow", "shallow_bytes", formatBytes),
  RETAINED_COLUMN,
];

function renderHeapTables(heap) {
  const renderTableSection = (title, rows, ...columns) =>
    renderSection(title, "", renderSortableTable(columns, toArray(rows), 15));
  const [holder, instances] = [
    createTextColumn("Holder", "holder"),
    createNumberColumn("Instances", "instances", formatCount),
  ];
  const holders = [...toArray(heap.suspects), ...toArray(heap.other_holders)];
  return [
    renderTableSection(
      "Growth since the earlier analysis",
      heap.growth,
      holder,
      createTextColumn("Holds", "class_name"),
      createNumberColumn("Before", "before_bytes", formatBytes),
      createNumberColumn("After", "after_bytes", formatBytes),
      createNumberColumn("Growth", "growth_bytes", formatBytes),
    ),
    renderTableSection("Holders", holders, holder, createTextColumn("Holds", "class_name"), instances, RETAINED_COLUMN),
    renderTableSection("Classes", heap.classes, ...createClassColumns()),
    renderTableSection(
      "Class loaders",
      heap.loaders,
      createTextColumn("Loader", "class_name"),
      createTextColumn("Held by", "holder"),
      createNumberColumn("Loaders", "loaders", formatCount),
      createNumberColumn("Classes", "classes", formatCount),
      createNumberColumn("Duplicates", "duplicate_classes", formatCount),
      RETAINED_COLUMN,
    ),
    renderTableSection(
      "Classes loaded more than once",
      heap.duplicate_classes,
      createTextColumn("Class", "name"),
      createNumberColumn("Copies", "copies", formatCount),
    ),
    renderTableSection(
      "Direct buffers",
      heap.direct_buffers,
      holder,
      createNumberColumn("Buffers", "buffers", formatCount),
      createNumberColumn("Outside the heap", "off_heap_bytes", formatBytes),
    ),
  ];
}

views["jvmwatch.v1.HeapAnalysis"] = (heap, attachment) => {
  const [topSuspect] = toArray(heap.suspects);
  const heapBytes = toNumber(heap.bytes);
  const details = [
    toArray(heap.notes).map((note) => createElement("p", note)),
    renderMetadata(
      formatEnum(heap.source, "HEAP_SOURCE_"),
      heap.time_unix_nanos && formatUtcTime(heap.time_unix_nanos),
    ),
  ];
  const isMostlyGarbage = toNumber(heap.unreachable_bytes) > heapBytes;
  const share = topSuspect && formatPercent(toNumber(topSuspect.retained_bytes) / heapBytes);
  return [
    topSuspect
      ? renderVerdict(
          "warning",
          share,
          `${topSuspect.holder} holds ${formatBytes(topSuspect.retained_bytes)} of ${formatBytes(heapBytes)}`,
          details,
        )
      : renderVerdict("success", "No suspects", `No dominant holder in ${formatBytes(heapBytes)}`, details),
    renderTiles(
      ["Reachable", formatBytes(heapBytes)],
      ["Objects", formatCount(heap.objects)],
      ["Classes with instances", formatCount(attachment.class_count)],
      ["Unreachable", toNumber(heap.unreachable_bytes) && formatBytes(heap.unreachable_bytes)],
      ["Only softly reachable", heap.softly_reachable?.bytes && formatBytes(heap.softly_reachable.bytes)],
      ["Application paused", heap.pause_nanos && formatDuration(heap.pause_nanos)],
    ),
    isMostlyGarbage && renderUnreachableClasses(heap),
    renderClassSelection(heap),
    renderWaste(heap),
    renderHeapThreads(heap),
    renderSection(
      "Suspects",
      "",
      toArray(heap.suspects).map((holder, index) => renderHeapSuspect(holder, index, heapBytes)),
    ),
    renderDominatorTree(heap.dominators),
    renderHeapBrowser(heap, attachment),
    renderHeapTables({ ...heap, classes: [] }),
    !isMostlyGarbage && renderUnreachableClasses(heap),
  ];
};
