// The list at /report/all.

views["jvmwatch.v1.SavedReportList"] = ({ reports }) => {
  const renderLink = (report) => Object.assign(createElement("a", report.headline), { href: report.url });
  const renderEntry = (report) =>
    createElement(
      "p",
      `${formatUtcTime(report.time_unix_nanos)}: `,
      renderLink(report),
      ` (${formatEnum(report.verdict, "VERDICT_")})`,
    );
  return renderSection("Saved reports", "", reports?.map(renderEntry) ?? createElement("p", "There are none yet."));
};
