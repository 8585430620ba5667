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

  // The case of a type that holds at the sizes. Null if they are refused, or if its body does not run at them.
  function caseOf(type) {
    if (!valueOf?.(type.runs)) return null;
    return type.cases.find(({ test }) => valueOf(test)) ?? type;
  }

  function extentText([row, isExact], format) {
    if (valueOf(row) === null) return "?";
    return `${isExact ? "" : "\u2264"}${format(greatest(valueOf(row), 0n), isExact ? Math.round : Math.ceil)}`;
  }

  function concreteTexts(type) {
    const found = caseOf(type);
    if (!found) return [valueOf ? "does not run" : "", ""];
    const shape = found.dims ? `[${found.dims.map((dim) => extentText(dim, String)).join(", ")}]` : "";
    return [shape, found.bytes ? extentText(found.bytes, bytesText) : ""];
  }

  function rowsOf(value) {
    const texts = [value.name, value.operator, value.type.text, ...concreteTexts(value.type)];
    const row = element("tr", { className: "value", tabIndex: 0 }, ...texts.map((text) => element("td", {}, text)));
    row.setAttribute("aria-expanded", opened.has(value.name));
    row.onclick = () => {
      if (opened.delete(value.name)) row.nextSibling.remove();
      else {
        opened.add(value.name);
        row.after(derivationRow(value));
      }
      row.setAttribute("aria-expanded", opened.has(value.name));
    };
    row.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      row.click();
    };
    return opened.has(value.name) ? [row, derivationRow(value)] : [row];
  }

  // A word is looked for in the name, the operator and the shape. It may also be a glob over the whole name.
  function matcher(word) {
    const source = word.replace(/\*+|\[!?[^\]\\]+\]|\W/g, (part) => {
      if (part.startsWith("*")) return ".*";
      if (part.length > 1) return part.replace(/^\[\^/, "[\\^").replace(/^\[!/, "[^");
      return part === "?" ? "." : `\\${part}`;
    });
    let glob = null;
    try {
      glob = new RegExp(`^${source}$`, "i");
    } catch {
      // A range such as [9-0] matches no name.
    }
    return (value) => value.text.includes(word) || glob?.test(value.name);
  }

  function show() {
    const query = byId("search").value.trim();
    const matchers = query.toLowerCase().split(/\s+/).map(matcher);
    const found = listed.filter((value) => matchers.every((matches) => matches(value)));
    const bytes = ({ type }) => Number(valueOf?.(caseOf(type)?.bytes?.[0] ?? null) ?? -1);
    if (byId("largest").checked) found.sort((a, b) => bytes(b) - bytes(a));
    if (query) found.sort((a, b) => (b.name === query) - (a.name === query));
    byId("rows").replaceChildren(...found.slice(0, limit).flatMap(rowsOf));
    byId("count").textContent = `${grouped(found.length)} of ${grouped(all.length)} values`;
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
    // With null, the sizes are refused.
    update(evaluated) {
      valueOf = evaluated;
      show();
    },
    // Lists the values that the text finds, opens the one of that very name, and takes the reader there.
    reveal(text) {
      byId("search").value = text;
      opened.add(text);
      showFirstPage();
      byId("values").scrollIntoView();
      byId("rows").firstChild?.focus();
    },
  };
})();
