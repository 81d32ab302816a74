// Wall-clock times and the downsampled history. A period has the fields of jvmwatch.v1.Period.

const formatPeriod = (period) => `${formatUtcTime(period.start_unix_nanos)} to ${formatUtcTime(period.end_unix_nanos)}`;

// Returns a function that formats an uptime as a wall-clock time, or undefined if the clock is unknown or was set.
function createWallClock(period) {
  if (!period?.end_unix_nanos) return undefined;
  const getOffset = (side) => toNumber(period[`${side}_unix_nanos`]) - toNumber(period[`${side}_uptime_nanos`]);
  if (Math.abs(getOffset("end") - getOffset("start")) > 1e9) return undefined;
  return (uptimeNanos) => formatUtcTime(getOffset("end") + uptimeNanos);
}

const describeDownsampling = (history) =>
  history &&
  `Downsampled until ${formatUtcTime(history.downsampled.end_unix_nanos)}, in intervals of up to ` +
    `${formatDuration(history.max_interval_nanos)}. Each point there shows the extremes of an interval.`;

function renderUsageHistory(history) {
  const renderSeries = ({ name, count_unit: countUnit, points }) => {
    const getPoints = (field) => points.map((point) => [point.uptime_nanos, toNumber(point[field])]);
    const lines = [
      { label: "Minimum", color: "live", points: getPoints("min"), borderWidth: 2.5 },
      { label: "Maximum", color: "accent", points: getPoints("max"), fill: "-1", borderWidth: 0.75 },
    ];
    const options = { getWallClockTime: createWallClock(history.period), isCount: Boolean(countUnit), size: "short" };
    const chart = renderTimeChart(lines, [], 0, options);
    return chart && [createElement("h3", name[0].toUpperCase() + name.slice(1)), chart];
  };
  const hint = history && `Downsampled, ${formatPeriod(history.period)}.`;
  return renderSection("Usage over the run", hint, toArray(history?.usage).map(renderSeries));
}
