// The dominator tree and the classes of `jvmwatch heap`, which the page decodes from its attachment.

// A field is [name, type]. The type is Number, String, or the fields of a message; [fields] is a repeated message.
const INDEX_NODE_FIELDS = {
  1: ["parent", Number],
  2: ["via", String],
  3: ["class_name", String],
  4: ["instances", Number],
  5: ["retained_bytes", Number],
  6: ["shallow_bytes", Number],
  7: ["shared", Number],
  8: ["holder", Number],
};
const HEAP_CLASS_FIELDS = {
  1: ["name", String],
  2: ["instances", Number],
  3: ["shallow_bytes", Number],
  4: ["retained_bytes", Number],
  5: ["holders", [INDEX_NODE_FIELDS]],
};
const HEAP_ANALYSIS_FIELDS = {
  3: ["classes", [HEAP_CLASS_FIELDS]],
  35: ["index", { 1: ["dominators", [INDEX_NODE_FIELDS]], 2: ["paths", [INDEX_NODE_FIELDS]] }],
};

// Supports only varints and length-delimited fields.
function decodeProtobuf(bytes, rootFields) {
  const textDecoder = new TextDecoder();
  let offset = 0;
  const readVarint = () => {
    let value = 0;
    for (let factor = 1; ; factor *= 128) {
      const byte = bytes[offset++];
      value += (byte & 127) * factor;
      if (!(byte & 128)) return value;
    }
  };
  const readMessage = (fields, end) => {
    const message = {};
    while (offset < end) {
      const [tag, value] = [readVarint(), readVarint()];
      const [name, type] = fields[tag >> 3] ?? [];
      const fieldEnd = offset + ((tag & 7) === 2 ? value : 0);
      if (type === Number) message[name] = value;
      else if (type === String) message[name] = textDecoder.decode(bytes.subarray(offset, fieldEnd));
      else if (Array.isArray(type)) {
        message[name] ??= [];
        message[name].push(readMessage(type[0], fieldEnd));
      } else if (type) message[name] = readMessage(type, fieldEnd);
      offset = fieldEnd;
    }
    return message;
  };
  return readMessage(rootFields, bytes.length);
}

async function decodeHeapIndex(base64) {
  const compressed = new Response(Uint8Array.from(atob(base64), (character) => character.charCodeAt(0)));
  const decompressed = new Response(compressed.body.pipeThrough(new DecompressionStream("gzip")));
  return decodeProtobuf(new Uint8Array(await decompressed.arrayBuffer()), HEAP_ANALYSIS_FIELDS);
}

// Converts HeapIndex.dominators to a DominatorNode.
function nestDominators(nodes, heapBytes) {
  const numbered = [{ retained_bytes: heapBytes }, ...nodes];
  for (const node of nodes) {
    const parent = numbered[toNumber(node.parent)];
    parent.children ??= [];
    parent.children.push(node);
  }
  return numbered[0];
}

// Renders a node's children when it is first opened. A node with over half of the heap starts open.
function renderDominatorBrowser(root, renderClassLink) {
  const heapBytes = toNumber(root.retained_bytes);
  const renderSize = (bytes) => createElement("b.size", `${formatBytes(bytes)} (${formatPercent(bytes / heapBytes)})`);
  const renderChildren = (node) => {
    const children = toArray(node.children);
    const omittedBytes = children.reduce(
      (rest, child) => rest - toNumber(child.retained_bytes),
      toNumber(node.retained_bytes) - toNumber(node.shallow_bytes),
    );
    const remainder = omittedBytes > 0 && createElement("li.leaf", renderSize(omittedBytes), "smaller objects");
    return renderPagedList("ul.lines.tree", children, renderNode, remainder);
  };
  const renderNode = (node) => {
    const bytes = toNumber(node.retained_bytes);
    const label = [
      renderSize(bytes),
      createElement("i", `${node.via} → `),
      renderClassLink(node),
      node.shared && createElement("i", " (shared)"),
    ];
    if (bytes === toNumber(node.shallow_bytes)) return createElement("li.leaf", label);
    return createElement(
      "li",
      renderLazyDetails(label, () => renderChildren(node), 2 * bytes > heapBytes),
    );
  };
  return renderSection(
    "Dominator tree",
    "Open a row to see what its objects retain. Click a class to see its holders.",
    heapBytes > 0 && renderChildren(root),
  );
}

// `paths` is HeapIndex.paths.
function renderClassHolders(heapClass, paths, renderClassLink) {
  const holders = toArray(heapClass.holders);
  const renderHolder = (holder, index) => {
    const path = [{ ...holder, class_name: heapClass.name }];
    while (path[0].parent) path.unshift(paths[path[0].parent - 1]);
    const field = path.findLast((node) => node.holder) ?? path[0];
    const renderStep = (node) =>
      createElement(node === field ? "li.highlight" : "li", node.via, createElement("i", " → "), renderClassLink(node));
    const label = `${formatCount(holder.instances)} held by ${field.via}`;
    if (!holder.retained_bytes) return createElement("p", label); // Only the field is known
    return renderLazyDetails(
      `${label}, retaining ${formatBytes(holder.retained_bytes)}`,
      () => createElement("ol.lines.path", path.map(renderStep)),
      index === 0,
    );
  };
  const otherCount = holders.reduce((rest, holder) => rest - toNumber(holder.instances), toNumber(heapClass.instances));
  const command = `jvmwatch heap SOURCE --class '${heapClass.name}'`;
  const remainder = holders.length > 0 ? `${formatCount(otherCount)} more on other paths` : "Paths are not in this page";
  return createElement(
    ".holders",
    holders.map(renderHolder),
    otherCount > 0 && createElement("p.metadata", `${remainder}: ${command}`),
  );
}

// Returns an element with both sections.
// `attachment` is {class_count, index}; until the index is decoded, the sections show what `heap` has.
function renderHeapBrowser(heap, attachment) {
  let [classes, paths] = [toArray(heap.classes), []];
  const [tree, table] = [createElement(""), createElement("")];
  const filter = Object.assign(createElement("input.filter"), {
    type: "search",
    placeholder: "Filter by name",
    ariaLabel: "Filter classes by name",
  });
  const renderClassTable = () => {
    const text = filter.value.trim();
    const lowercaseText = text.toLowerCase();
    const exact = classes.filter((row) => row.name === text);
    const rows = [...exact, ...classes.filter((row) => row.name !== text && row.name.toLowerCase().includes(lowercaseText))];
    const renderName = (row) =>
      renderLazyDetails(row.name, () => renderClassHolders(row, paths, renderClassLink), rows.length === 1 || row.name === text);
    const omittedCount = attachment.class_count - classes.length;
    table.replaceChildren(
      renderSortableTable(createClassColumns(renderName), rows, 15) ?? createElement("p", "No class matches."),
      omittedCount > 0 ? createElement("p.metadata", `The ${formatCount(omittedCount)} smallest classes are omitted.`) : "",
    );
  };
  const renderClassLink = (node) => {
    const link = createElement("button.link", formatInstances(node));
    link.onclick = (event) => {
      event.preventDefault(); // Or a <summary> around it would toggle
      filter.value = node.class_name;
      renderClassTable();
      filter.scrollIntoView({ block: "center" });
    };
    return link;
  };
  const renderSections = (dominators) => {
    tree.replaceChildren(renderDominatorBrowser(dominators, renderClassLink) ?? "");
    renderClassTable();
  };
  filter.oninput = renderClassTable;
  renderSections(heap.dominators ?? {});
  const element = createElement(
    ".browser",
    tree,
    renderSection("Classes", "Open a class to see its holders.", filter, table),
  );
  element.ariaBusy = "true";
  decodeHeapIndex(attachment.index).then(({ classes: allClasses, index }) => {
    [classes, paths] = [toArray(allClasses), toArray(index?.paths)];
    renderSections(index?.dominators ? nestDominators(index.dominators, heap.bytes) : (heap.dominators ?? {}));
    element.ariaBusy = "false";
  });
  return element;
}
