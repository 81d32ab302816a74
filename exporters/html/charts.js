// Time series and bar charts (Chart.js), and zoomable icicle and flame graphs.

const getColor = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Charts take their size from the page, so they are drawn after layout.
const pendingCharts = [];

function renderChart(config, size = "tall") {
  const canvas = createElement("canvas");
  pendingCharts.push(() => new Chart(canvas, config));
  return createElement(`.chart.${size}`, canvas);
}

function drawCharts() {
  Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false });
  Object.assign(Chart.defaults, { color: getColor("muted"), borderColor: getColor("line") });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Object.assign(Chart.defaults.plugins.legend.labels, { usePointStyle: true, boxHeight: 7 });
  for (const draw of pendingCharts) draw();
}

const createByteAxis = (maxBytes) => ({
  beginAtZero: true,
  ticks: { callback: formatBytes, stepSize: 2 ** Math.ceil(Math.log2(Math.max(maxBytes, 8) / 8)) },
});

function computeTimeTicks(min, max) {
  const seconds = [0.01, 0.05, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 300, 600, 1800, 3600, 3 * 3600, 12 * 3600];
  const day = 86400e9;
  const step =
    seconds.map((s) => s * 1e9).find((s) => (max - min) / s <= 12) ?? day * Math.ceil((max - min) / day / 12);
  const first = Math.ceil(min / step);
  return Array.from({ length: Math.floor(max / step) - first + 1 }, (_, i) => (first + i) * step);
}

// A series is {label, color, points: [[uptime in nanos, value], ...]} and any Chart.js dataset options.
// `sizes` are lines on the byte axis; `pauses` are points on a separate duration axis. `getWallClockTime` formats an
// uptime, if the wall clock is known. With `isCount`, `sizes` are counts.
function renderTimeChart(sizes, pauses, limitBytes, { getWallClockTime, isCount, size } = {}) {
  const formatSize = isCount ? formatCount : formatBytes;
  const dropUnknownPoints = (series) => ({
    ...series,
    points: series.points.filter(([, value]) => value !== undefined),
  });
  const createDataset = ({ points, color: name, ...options }) => ({
    data: points.map(([x, y]) => ({ x: toNumber(x), y: toNumber(y) })),
    borderColor: getColor(name),
    backgroundColor: getColor(name) + (options.fill ? "30" : ""),
    borderWidth: 1.5,
    yAxisID: "y",
    pointRadius: points.length < 3 ? 3 : 0,
    ...options,
  });
  const scatterOptions = { showLine: false, pointRadius: 2.5, borderWidth: 0, yAxisID: "pause" };
  const datasets = [...sizes, ...pauses.map((series) => ({ ...series, ...scatterOptions }))]
    .map(dropUnknownPoints)
    .filter((series) => series.points.length)
    .map(createDataset);
  const times = datasets.flatMap(({ data }) => data.map(({ x }) => x));
  const [min, max] = [Math.min(...times), Math.max(...times)];
  if (!(max > min)) return null;
  if (toNumber(limitBytes) > 0) {
    const points = [min, max].map((x) => [x, limitBytes]);
    datasets.push(createDataset({ label: "Limit", color: "error", points, borderDash: [6, 4], pointRadius: 0 }));
  }
  const maxBytes = Math.max(...datasets.filter((d) => d.yAxisID === "y").flatMap(({ data }) => data.map(({ y }) => y)));
  const createStackedAxis = (stackWeight) => ({
    type: "linear",
    axis: "y",
    position: "left",
    stack: "together",
    stackWeight,
  });
  const formatTooltipLabel = ({ dataset: { label, yAxisID }, parsed }) =>
    `${label}: ${(yAxisID === "y" ? formatSize : formatDuration)(parsed.y)}`;
  const wallClockRange = getWallClockTime ? [`${getWallClockTime(min)} to ${getWallClockTime(max)}`] : [];
  const sizeAxis = isCount ? { beginAtZero: true, ticks: { precision: 0 } } : createByteAxis(maxBytes);
  const scales = {
    x: {
      type: "linear",
      min,
      max,
      afterBuildTicks: (axis) => (axis.ticks = computeTimeTicks(min, max).map((value) => ({ value }))),
      ticks: { callback: (x) => (x ? formatDuration(x) : "0"), maxRotation: 0 },
      title: { display: true, text: ["Time since the JVM started", ...wallClockRange] },
    },
    ...(datasets.some((d) => d.yAxisID === "pause") && {
      pause: {
        ...createStackedAxis(1),
        beginAtZero: true,
        grace: "25%",
        title: { display: true, text: "Pause" },
        // The top label would collide with the zero of the axis above.
        ticks: { maxTicksLimit: 4, callback: (y, i, all) => (i + 1 === all.length ? "" : y ? formatDuration(y) : "0") },
      },
    }),
    y: { ...sizeAxis, ...createStackedAxis(3), suggestedMax: maxBytes * 1.02 },
  };
  const formatTooltipTitle = ([{ parsed }]) => [formatDuration(parsed.x), getWallClockTime?.(parsed.x)].filter(Boolean);
  const tooltip = { callbacks: { label: formatTooltipLabel, title: formatTooltipTitle } };
  const interaction = { mode: "nearest", intersect: false };
  return renderChart({ type: "line", data: { datasets }, options: { scales, interaction, plugins: { tooltip } } }, size);
}

function renderByteBarChart(labels, values) {
  if (!values.length) return null;
  const datasets = [{ data: values.map(toNumber), backgroundColor: getColor("accent"), maxBarThickness: 48 }];
  const plugins = { legend: { display: false }, tooltip: { callbacks: { label: ({ raw }) => formatBytes(raw) } } };
  const scales = { x: { grid: { display: false } }, y: createByteAxis(Math.max(...datasets[0].data)) };
  return renderChart({ type: "bar", data: { labels, datasets }, options: { plugins, scales } }, "short");
}

const isJdkName = (name) => /^(static |[\d,]+ × )?(java\.|javax\.|jdk\.|sun\.|[a-z]+(\[\])+$)/.test(name);

const stripPackages = (name) => name.replace(/\b([a-z]\w*\.)+(?=[A-Z])/g, "");

// A node is {name, detail?, bytes, children}; a bar's width is its share of the bytes. Clicking one zooms to it.
function renderIcicle(root) {
  if (!root.children.length) return null;
  const graph = createElement(".icicle");
  const renderBar = (node, ancestors, width) => {
    const size = `${formatBytes(node.bytes)} (${formatPercent(node.bytes / root.bytes)})`;
    const kind = node === root ? "root" : isJdkName(node.name) ? "jdk" : "application";
    const detail = node.detail && createElement("i", `via ${stripPackages(node.detail)}`);
    const button = createElement(
      `button.${kind}`,
      width > 0.03 && [stripPackages(node.name), createElement("i", size), detail],
    );
    button.title = [node.name, size, node.detail].filter(Boolean).join("\n");
    button.onclick = () => zoomTo(node, ancestors);
    return button;
  };
  const renderBranch = (node, ancestors, focus, depth) => {
    // Bars below `minBytes` would only add height; they appear after zooming in.
    const minBytes = (depth < 8 ? 0.003 : 0.03) * focus.bytes;
    const children = node.children
      .filter((child) => child.bytes >= minBytes)
      .map((child) => {
        const childElement = renderBranch(child, [...ancestors, node], focus, depth + 1);
        childElement.style.width = `${(100 * child.bytes) / node.bytes}%`;
        return childElement;
      });
    return createElement(
      ".branch",
      renderBar(node, ancestors, node.bytes / focus.bytes),
      createElement(".children", children),
    );
  };
  const zoomTo = (node, ancestors) => {
    const trail = ancestors.map((ancestor, i) => renderBar(ancestor, ancestors.slice(0, i), 1));
    graph.replaceChildren(createElement(".trail", trail), renderBranch(node, ancestors, node, 0));
  };
  zoomTo(root, []);
  return graph;
}

// Merges stacks, each {frames (innermost first), bytes}, into a tree rooted at the outermost frame.
function renderFlameGraph(title, stacks) {
  const root = { name: title, bytes: 0, children: [] };
  for (const stack of stacks) {
    let node = root;
    root.bytes += stack.bytes;
    for (const name of [...stack.frames].reverse()) {
      let child = node.children.find((other) => other.name === name);
      if (!child) {
        child = { name, bytes: 0, children: [] };
        node.children.push(child);
      }
      child.bytes += stack.bytes;
      node = child;
    }
  }
  return root.bytes > 0 && renderIcicle(root);
}
