// Shared formatters and components. Data enters the DOM only as text nodes, so names cannot inject markup.

const views = {};

// createElement("p.note", child, ...). A child is a node, a string or an array of them; falsy ones are skipped.
function createElement(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

// Protobuf's JSON omits zeros and empty lists, and writes 64-bit numbers as strings.
const toNumber = (value) => Number(value ?? 0);
const toArray = (value) => value ?? [];
const formatEnum = (value, prefix) => (value ?? "unknown").replace(prefix, "").replaceAll("_", " ").toLowerCase();

const formatRounded = (value, unit) => `${value.toFixed(Math.abs(value) < 9.95 ? 1 : 0)} ${unit}`;
const formatCount = (value) => Math.round(toNumber(value)).toLocaleString("en-US");
const formatPercent = (share) => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;

function formatBytes(value) {
  let size = toNumber(value);
  if (Math.abs(size) < 1024) return `${size.toFixed(0)} B`;
  for (const unit of ["KiB", "MiB", "GiB"]) {
    size /= 1024;
    if (Math.abs(size) < 1023.5) return formatRounded(size, unit);
  }
  return formatRounded(size / 1024, "TiB");
}

function formatDuration(nanos) {
  const seconds = toNumber(nanos) / 1e9;
  if (seconds < 0.9995e-3) return `${(seconds * 1e6).toFixed(0)} µs`;
  if (seconds < 0.9995) return formatRounded(seconds * 1e3, "ms");
  if (seconds < 59.5) return formatRounded(seconds, "s");
  const totalSeconds = Math.round(seconds);
  const getUnits = (unitSeconds, modulus) => Math.floor(totalSeconds / unitSeconds) % modulus;
  if (totalSeconds < 3600) return `${getUnits(60, 60)} min ${getUnits(1, 60)} s`;
  if (totalSeconds < 86400) return `${getUnits(3600, 24)} h ${getUnits(60, 60)} min`;
  return `${getUnits(86400, Infinity)} d ${getUnits(3600, 24)} h`;
}

const formatUtcTime = (nanos) => `${new Date(toNumber(nanos) / 1e6).toISOString().slice(0, 19).replace("T", " ")} UTC`;

// `severity` is a CSS class: "error", "warning", "success" or "neutral".
function renderVerdict(severity, badge, headline, ...details) {
  document.title = `${headline} - jvmwatch`;
  return createElement(
    `header.verdict.${severity}`,
    createElement("h1", createElement("span.badge", badge), headline),
    details,
  );
}

const renderMetadata = (...parts) => createElement("p.metadata", parts.filter(Boolean).join("  ·  "));

const describeRun = (run = {}) => [
  run.main,
  run.pid && `process ${run.pid}`,
  run.runtime_version && `Java ${run.runtime_version}`,
  run.collector && `${run.collector.replace("COLLECTOR_", "")} collector`,
];

const renderParagraphs = (selector, texts) => toArray(texts).map((text) => createElement(selector, text));

// Returns null if `content` is empty.
function renderSection(title, hint, ...content) {
  if (!content.flat().some(Boolean)) return null;
  return createElement("section", createElement("h2", title), hint && createElement("p.hint", hint), content);
}

// Each entry is [label, value]; entries without a value are omitted.
function renderTiles(...entries) {
  const knownEntries = entries.filter(([, value]) => value);
  return createElement(
    ".tiles",
    knownEntries.map(([label, value]) =>
      createElement(".tile", createElement("b", value), createElement("span", label)),
    ),
  );
}

const SEVERITY_CLASSES = { SEVERITY_CRITICAL: "error", SEVERITY_WARNING: "warning" };

const renderFindings = (items) =>
  toArray(items).map((finding) =>
    createElement(
      `.finding.${SEVERITY_CLASSES[finding.severity] ?? "neutral"}`,
      createElement("h3", finding.summary),
      createElement("p", finding.evidence),
      createElement("p.advice", finding.advice),
    ),
  );

// Calls `renderContent` when the element is first opened.
function renderLazyDetails(label, renderContent, isOpen = false) {
  const summary = createElement("summary", label);
  const details = createElement("details", summary);
  const addContent = () => {
    if (details.children.length === 1) details.append(createElement("", renderContent()));
  };
  summary.onclick = addContent;
  details.open = isOpen;
  if (isOpen) addContent();
  return details;
}

// `renderItem(item, index)` returns an <li>. `lastItem` follows the items.
function renderPagedList(selector, items, renderItem, lastItem) {
  const moreButton = createElement("button.more");
  const moreItem = createElement("li", moreButton);
  let visibleCount = 0;
  moreButton.onclick = () => {
    const page = items.slice(visibleCount, Math.max(15, 2 * visibleCount));
    for (const item of page) moreItem.before(renderItem(item, visibleCount++));
    moreButton.textContent = `Show more (${formatCount(items.length - visibleCount)} hidden)`;
    if (visibleCount === items.length) moreItem.remove();
  };
  const list = createElement(selector, moreItem, lastItem);
  moreButton.onclick();
  return list;
}

const createTextColumn = (title, field) => ({ title, value: (row) => row[field] });
const createNumberColumn = (title, field, format) => ({ title, value: (row) => toNumber(row[field]), format });

// A column is {title, value(row), format?, render(row)?}. A column with `format` is numeric. Clicking a header
// sorts by it.
function renderSortableTable(columns, rows, pageSize = 25) {
  if (!rows.length) return null;
  const body = createElement("tbody");
  const moreButton = createElement("button.more");
  const sortedRows = [...rows];
  let visibleRowCount = pageSize;
  const renderCell = ({ value, format, render }, row) => {
    if (!format) return createElement("td.name", (render ?? value)(row));
    return createElement("td.number", value(row) === undefined ? "" : format(toNumber(value(row))));
  };
  const renderRows = () => {
    body.replaceChildren(
      ...sortedRows.slice(0, visibleRowCount).map((row) =>
        createElement(
          "tr",
          columns.map((column) => renderCell(column, row)),
        ),
      ),
    );
    moreButton.hidden = visibleRowCount >= rows.length;
    moreButton.textContent = `Show more (${formatCount(rows.length - visibleRowCount)} hidden)`;
  };
  const headers = columns.map(({ title, value, format }) => {
    const header = createElement(format ? "th.number" : "th", createElement("button", title));
    header.onclick = () => {
      const descending = header.ariaSort ? header.ariaSort === "ascending" : Boolean(format);
      for (const other of headers) other.ariaSort = null;
      header.ariaSort = descending ? "descending" : "ascending";
      const compare = format ? (a, b) => toNumber(a) - toNumber(b) : (a = "", b = "") => a.localeCompare(b);
      sortedRows.sort((a, b) => (descending ? -1 : 1) * compare(value(a), value(b)));
      renderRows();
    };
    return header;
  });
  moreButton.onclick = () => {
    visibleRowCount *= 4;
    renderRows();
  };
  renderRows();
  return createElement(
    ".table",
    createElement("table", createElement("thead", createElement("tr", headers)), body),
    moreButton,
  );
}
