// The page of `jvmwatch threads`.

const STUCK_REASONS = {
  STUCK_REASON_DEADLOCK: "deadlocked",
  STUCK_REASON_LOCK: "waiting for a lock",
  STUCK_REASON_BUSY: "running the same method",
  STUCK_REASON_IO: "in the same blocking call",
  STUCK_REASON_WAITING: "in the same wait",
};

const formatThreadName = ({ name, java_id }) => (name ? `"${name}"` : `#${java_id ?? "?"}`);
const formatLock = (lock) => `${lock.class_name} <${lock.address}>`;
const formatThreadCount = ({ threads }) =>
  `${formatCount(threads.length)} ${threads[0].virtual_thread ? "virtual " : ""}thread${threads.length > 1 ? "s" : ""}`;
const formatNames = (names) => names.slice(0, 5).join(", ") + (names.length > 5 ? ", …" : "");

function renderStackGroup(heading, group) {
  const renderFrame = (frame) => createElement(isJdkName(frame) ? "li.jdk" : "li", frame);
  return createElement(
    "li.suspect",
    createElement("h3", heading),
    createElement("p", formatNames(group.threads.map(formatThreadName))),
    createElement("ol.lines", toArray(group.frames).map(renderFrame)),
  );
}

function renderProcessThreads(dump) {
  const { deadlocks = [], stuck = [], sources = [] } = dump;
  const renderList = (title, items, renderItem) =>
    items?.length > 0 && renderSection(title, "", renderPagedList("ul.groups", items, renderItem));
  const renderDeadlock = ({ members }) =>
    createElement(
      "li.suspect",
      createElement(
        "ul.groups",
        members.map((member, index) => {
          const owner = members[(index + 1) % members.length].threads[0];
          return renderStackGroup(`Waits for ${formatLock(member.threads[0].awaits)}, held by ${formatThreadName(owner)}`, member);
        }),
      ),
    );
  const renderStuckGroup = ({ confirmed, reason, group, dump_count }) =>
    renderStackGroup(
      `${confirmed ? "Stuck" : "Possibly stuck"}: ${formatThreadCount(group)} ${STUCK_REASONS[reason] ?? "with the same stack"}, in ${dump_count} dumps`,
      group,
    );
  const renderLock = ({ lock, owner, waiters }) =>
    createElement(
      "li.suspect",
      createElement("h3", `${formatCount(waiters.length)} waiting for ${formatLock(lock)}`),
      createElement("p", owner && `Held by ${formatThreadName(owner.threads[0])}. `, `Waiting: ${formatNames(waiters)}`),
    );
  const renderGroup = (group) =>
    renderStackGroup(`${formatThreadCount(group)}, ${formatEnum(group.state, "THREAD_STATE_")}`, group);
  const [severity, badge] = [
    deadlocks.length > 0 && ["error", "deadlock"],
    stuck.some((group) => group.confirmed) && ["error", "stuck"],
    stuck.length > 0 && ["warning", "possibly stuck"],
    dump.incomplete ? ["neutral", "incomplete"] : ["success", "no deadlock"],
  ].find(Boolean);
  const threadCount = toArray(dump.groups).reduce((sum, group) => sum + group.threads.length, 0);
  return [
    renderVerdict(
      severity,
      badge,
      `${formatCount(threadCount)} Java threads`,
      toArray(dump.notes).map((note) => createElement("p", note)),
      renderMetadata(dump.pid && `process ${dump.pid}`, sources.length > 1 && `${sources.length} dumps`, sources.at(-1)?.path, sources.at(-1)?.time),
    ),
    renderList("Deadlocks", deadlocks, renderDeadlock),
    renderList("Stuck threads", stuck, renderStuckGroup),
    renderList("Contended locks", dump.contended_locks, renderLock),
    renderList("Threads by stack", dump.groups, renderGroup),
  ];
}

views["jvmwatch.v1.ThreadDump"] = (dump) => [dump, ...toArray(dump.other_processes)].map(renderProcessThreads);
