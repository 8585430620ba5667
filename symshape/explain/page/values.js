// The table of values. Only a page of rows exists at a time, which keeps it quick however large the model.

const values = (() => {
  const PAGE = 100;
  const MOST_STEPS = 300;
  const all = content.values.map(([name, operator, type, starts]) => {
    const text = `${name} ${operator} ${content.types[type].text}`.toLowerCase();
    return { name, operator, type: content.types[type], starts, text };
  });
  const opened = new Set(content.opened);
  const askedFor = all.filter((value) => opened.has(value.name));
  const listed = [...askedFor, ...all.filter((value) => !opened.has(value.name))];
  let limit = PAGE;
  let valueOf = null;

  // Each step before its causes, and the input sizes last.
  function trace(starts) {
    const [finished, seen] = [[], new Set()];
    const stack = starts.map((start) => [start, false]);
    while (stack.length) {
      const [number, isFinished] = stack.pop();
      if (isFinished) finished.push(content.steps[number]);
      else if (!seen.has(number)) {
        seen.add(number);
        stack.push([number, true], ...content.steps[number].causes.map((cause) => [cause, false]));
      }
    }
    // Of nodes that do the same to the same size, the earliest is told.
    const actions = new Set();
    const told = finished.filter(({ action }) => !actions.has(action) && actions.add(action));
    return told.reverse().sort((a, b) => a.isInput - b.isInput);
  }

  function derivationRow(value) {
    const steps = trace(value.starts);
    const cells = steps.slice(0, MOST_STEPS).flatMap(({ size, reason, remarks }) => [
      element("code", {}, size),
      element("span", {}, reason, ...remarks.map((remark) => element("small", {}, remark))),
    ]);
    if (steps.length > MOST_STEPS) cells.push(element("small", {}, `and ${steps.length - MOST_STEPS} more`));
    if (!steps.length) cells.push(element("small", {}, "It has no size to explain."));
    return element("tr", { className: "why" }, element("td", { colSpan: 5 }, element("div", {}, ...cells)));
  }

  function shapeText({ dims }) {
    const dimText = ([row, isExact]) => (valueOf(row) === null ? "?" : `${isExact ? "" : "\u2264"}${valueOf(row)}`);
    return dims === null ? "" : `[${dims.map(dimText).join(", ")}]`;
  }

  function rowsOf(value) {
    const bytes = valueOf(value.type.bytes);
    const cells = [value.name, value.operator, value.type.text].map((text) => element("td", {}, text));
    for (const text of [shapeText(value.type), bytes === null ? "" : bytesText(bytes)]) {
      cells.push(element("td", {}, element("span", { className: "concrete" }, text)));
    }
    const row = element("tr", { className: "value", tabIndex: 0 }, ...cells);
    row.setAttribute("aria-expanded", opened.has(value.name));
    row.onclick = () => {
      if (opened.delete(value.name)) row.nextSibling.remove();
      else {
        opened.add(value.name);
        row.after(derivationRow(value));
      }
      row.setAttribute("aria-expanded", opened.has(value.name));
    };
    row.onkeydown = (event) => void (event.key === "Enter" && row.click());
    return opened.has(value.name) ? [row, derivationRow(value)] : [row];
  }

  function show() {
    const query = byId("search").value.trim();
    const words = query.toLowerCase().split(/\s+/);
    const found = listed.filter((value) => words.every((word) => value.text.includes(word)));
    const bytes = (value) => Number(valueOf(value.type.bytes) ?? -1);
    if (byId("largest").checked) found.sort((a, b) => bytes(b) - bytes(a));
    if (query) found.sort((a, b) => (b.name === query) - (a.name === query));
    byId("rows").replaceChildren(...found.slice(0, limit).flatMap(rowsOf));
    byId("count").textContent = `${found.length.toLocaleString("en")} of ${all.length.toLocaleString("en")} values`;
    byId("more").hidden = found.length <= limit;
  }

  function showFirstPage() {
    limit = PAGE;
    show();
  }

  byId("search").addEventListener("input", showFirstPage);
  byId("largest").addEventListener("change", showFirstPage);
  byId("more").addEventListener("click", () => {
    limit += 5 * PAGE;
    show();
  });

  return {
    update(evaluated) {
      valueOf = evaluated;
      show();
    },
    find(name) {
      byId("search").value = name;
      opened.add(name);
      showFirstPage();
    },
  };
})();
