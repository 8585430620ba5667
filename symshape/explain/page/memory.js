// The card on memory: the totals, the plots, and the tensors that are alive at one step.

const memory = (() => {
  const { graphs, nodes, notes, inputs, weights, firstPeak, isPackedForAll } = content.memory;
  const LEAST_DRAG = 5;
  const FIRST_ROWS = 8;
  const NOT_COUNTED = "arena, inputs and weights; not kernels' scratch space";
  const whole = { first: 0, end: graphs[0]?.steps };
  const canvases = [byId("live"), byId("arena")];
  // Until the reader picks a step, the chosen one follows the peak.
  const view = { layout: null, zoom: whole, peak: null, chosen: null };
  let [picked, pressed, showsAll] = [null, null, false];

  const labelOf = ({ name, bodies, last }) => (bodies ? `workspace of ${name}, for ${nodes[last]}` : name);
  const bound = (isExact) => (isExact ? "" : "\u2264");
  const aliveAt = (step) => view.layout.placed.filter(({ block }) => block.first <= step && step <= block.last);
  const isExactAt = (step) => aliveAt(step).every(({ isExact }) => isExact);

  function stepText(step) {
    const bytes = bound(isExactAt(step)) + exactBytesText(view.layout.live[step]);
    return `${step === view.peak ? "the peak, " : ""}step ${grouped(step)}, ${nodes[step] ?? "with no node"}: ${bytes}`;
  }

  // A workspace holds the values of its node's bodies, which share a path.
  const searchFor = (block) => (block.bodies ? block.path : block.name);

  function aliveRow({ block, bytes, isExact }) {
    const link = () => button(labelOf(block), () => values.reveal(searchFor(block)), "link");
    const formula = block.bodies ? "the most that any of its bodies holds" : content.memory.sizes[block.size].formula;
    const cells = [searchFor(block) ? link() : labelOf(block), formula, bound(isExact) + exactBytesText(bytes)];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  }

  function show() {
    view.chosen = picked ?? view.peak;
    const alive = aliveAt(view.chosen).sort((a, b) => compared(b.bytes, a.bytes) || a.block.first - b.block.first);
    byId("step").textContent = `Alive at ${stepText(view.chosen)}`;
    byId("alive").replaceChildren(...(showsAll ? alive : alive.slice(0, FIRST_ROWS)).map(aliveRow));
    byId("all-alive").hidden = alive.length <= FIRST_ROWS;
    byId("all-alive").textContent = showsAll ? "Show only the largest" : `Show all ${grouped(alive.length)}`;
    byId("pointed").textContent = "";
    for (const canvas of canvases) {
      Object.assign(canvas, { ariaValueMax: whole.end - 1, ariaValueNow: view.chosen });
      canvas.ariaValueText = stepText(view.chosen);
    }
    plots.draw(view);
  }

  // Shows that many steps, with the chosen one in the middle if it can be.
  function zoomTo(steps) {
    const length = Math.min(Math.max(steps, 1), whole.end);
    const first = Math.min(Math.max((picked ?? view.peak) - Math.floor(length / 2), 0), whole.end - length);
    view.zoom = { first, end: first + length };
    show();
  }

  const zoomBy = (factor) => zoomTo(Math.floor((view.zoom.end - view.zoom.first) * factor));

  function pick(step) {
    picked = step === null ? null : Math.min(Math.max(step, 0), whole.end - 1);
    const chosen = picked ?? view.peak;
    if (chosen < view.zoom.first || chosen >= view.zoom.end) zoomBy(1);
    else show();
  }

  function describe(event) {
    const { step, found } = plots.pointedAt(event, view);
    const blockText = ({ block, bytes, isExact, offset }) =>
      `${labelOf(block)}: ${bound(isExact)}${exactBytesText(bytes)} at offset ${grouped(offset)}`;
    byId("pointed").textContent = found ? blockText(found) : stepText(step);
  }

  function release(event) {
    if (pressed?.target !== event.target) return;
    const { step, found } = plots.pointedAt(event, view);
    if (Math.abs(event.offsetX - pressed.x) >= LEAST_DRAG) {
      view.zoom = { first: Math.min(step, pressed.step), end: Math.max(step, pressed.step) + 1 };
      show();
    } else {
      pick(step);
      if (found && searchFor(found.block)) values.reveal(searchFor(found.block));
      else if (found) describe(event);
    }
    pressed = null;
  }

  function onKey(event) {
    const page = Math.ceil((view.zoom.end - view.zoom.first) / 10);
    const moves = { ArrowLeft: -1, ArrowRight: 1, PageUp: -page, PageDown: page, Home: -whole.end, End: whole.end };
    if (!(event.key in moves) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    pick(view.chosen + moves[event.key]);
  }

  // Why the figures hold for these sizes only.
  function caveats(sizes) {
    return content.controls.flatMap(({ name, origin, most, isInput, isExample, advice }, at) => {
      if (isInput) return [];
      const more = String(sizes[at]) === most ? "its greatest size" : "and other data may need more";
      const only = isExample
        ? `${name} has no bound, and ${sizes[at]} is only an example: a run may need more. Bound it with ${advice}.`
        : `These figures are for ${name}=${sizes[at]}, ${more}.`;
      return [`Data decides ${name} (${origin}). ${only}`];
    });
  }

  // The figures of `symshape plan --at`, each as a name, a text and a remark.
  function totals(sizes, valueOf) {
    const { arena, peak } = view.layout;
    const set = content.controls.flatMap(({ name, isInput }, at) => (isInput ? [] : [`${name}=${sizes[at]}`]));
    const proviso = set.length ? ` if ${set.join(", ")}` : "";
    const order = isPackedForAll || !sizes.length ? "" : "packed for the first sizes; at others, plan --at may differ";
    const areKnown = inputs.every((size) => size && (size.bytes ?? size.most) !== null);
    const given = areKnown ? inputs.reduce((sum, size) => sum + bytesOf(size, valueOf), 0n) : null;
    const stored = weights === null ? null : BigInt(weights);
    const text = (bytes, suffix = "") => (bytes === null ? "not known" : exactBytesText(bytes) + suffix);
    return [
      ["peak", bound(isExactAt(view.peak)) + text(peak, proviso), nodes[view.peak] ? `at ${nodes[view.peak]}` : ""],
      ["arena", text(arena, proviso), order],
      ["inputs", bound(!areKnown || inputs.every(({ isExact }) => isExact)) + text(given), ""],
      ["weights", text(stored), ""],
      ["total", text(given === null || stored === null ? null : arena + given + stored, proviso), NOT_COUNTED],
    ];
  }

  function figureOf([name, text, remark]) {
    const value = element("dd", { id: `${name}-bytes` }, text);
    return element("div", {}, element("dt", {}, name), value, element("dd", {}, element("small", {}, remark)));
  }

  // With no `valueOf`, the sizes are refused.
  function update(sizes, valueOf) {
    const listed = content.controls.map(({ name }, at) => `${name}=${sizes[at]}`).join(", ");
    byId("memory-sizes").textContent = valueOf && graphs.length && listed ? `at ${listed}` : "";
    byId("figures").hidden = !valueOf || !graphs.length;
    byId("no-figures").hidden = Boolean(valueOf) || !graphs.length;
    view.layout = valueOf && graphs.length ? layOut(graphs[0], valueOf) : null;
    if (!view.layout) return byId("totals").replaceChildren();
    const { live, peak } = view.layout;
    view.peak = live[firstPeak] === peak ? firstPeak : live.indexOf(peak);
    byId("caveats").replaceChildren(...caveats(sizes).map((text) => element("p", {}, text)));
    byId("totals").replaceChildren(...totals(sizes, valueOf).map(figureOf));
    show();
  }

  byId("memory-notes").append(...notes.map((text) => element("p", {}, text)));
  for (const canvas of canvases) {
    canvas.onpointermove = describe;
    canvas.onpointerdown = (event) => {
      pressed = event.button ? null : { target: canvas, x: event.offsetX, step: plots.pointedAt(event, view).step };
    };
    canvas.onclick = release;
    canvas.onkeydown = onKey;
  }
  byId("to-peak").onclick = () => pick(null);
  byId("zoom-in").onclick = () => zoomBy(0.5);
  byId("zoom-out").onclick = () => zoomTo(whole.end);
  byId("all-alive").onclick = () => {
    showsAll = !showsAll;
    show();
  };
  const redraw = () => view.layout && plots.draw(view);
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  return { update };
})();
