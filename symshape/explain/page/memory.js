// The plot of live bytes and the map of the arena.

const memory = (() => {
  const { graphs, nodes, alignment, obstacles } = content.memory;
  const MARGIN = { left: 76, right: 6, top: 10, bottom: 22 };
  const LEAST_DRAG = 5;
  const whole = { first: 0, end: graphs[0]?.steps };
  let [shown, zoom, pressed] = [null, whole, null];

  // Each block starts at the highest end below it, as in `symshape plan --at`.
  function layOut(graph, valueOf) {
    const changes = new Array(graph.steps + 1).fill(0n);
    const placed = [];
    let arena = 0n;
    for (const block of graph.blocks) {
      const { bytes, room } = sizeOf(block, valueOf);
      const offset = block.below.reduce((top, other) => greatest(top, placed[other].end), 0n);
      placed.push({ block, bytes, offset, end: offset + room });
      arena = greatest(arena, offset + room);
      changes[block.first] += bytes;
      changes[block.last + 1] -= bytes;
    }
    let alive = 0n;
    const live = changes.slice(0, -1).map((change) => (alive += change));
    return { placed, live, arena, peak: live.reduce(greatest, 0n) };
  }

  function sizeOf(block, valueOf) {
    if (block.bodies) {
      const bodies = block.bodies.map((body) => layOut(graphs[body], valueOf));
      const most = (key) => bodies.map((body) => body[key]).reduce(greatest, 0n);
      return { bytes: most("peak"), room: most("arena") };
    }
    // The formula of a body that does not run may divide by zero, or lie beyond its bounds.
    const most = block.most === null ? null : BigInt(block.most);
    const found = greatest(valueOf(block.bytes) ?? most ?? 0n, 0n);
    const bytes = most === null ? found : least(found, most);
    const unit = BigInt(alignment);
    return { bytes, room: ((bytes + unit - 1n) / unit) * unit };
  }

  // The nodes from zoom.first up to zoom.end fill the width, and the highest block among them the height.
  function frameOf(canvas) {
    const width = canvas.clientWidth - MARGIN.left - MARGIN.right;
    const height = canvas.clientHeight - MARGIN.top - MARGIN.bottom;
    const steps = zoom.end - zoom.first;
    const blocks = shown.placed.filter(({ block }) => block.first < zoom.end && block.last >= zoom.first);
    const top = Number(blocks.reduce((most, { end }) => greatest(most, end), 0n)) || 1;
    const clamped = (step) => Math.min(Math.max(step, zoom.first), zoom.end);
    return {
      steps,
      blocks,
      top,
      x: (step) => MARGIN.left + (width * (clamped(step) - zoom.first)) / steps,
      y: (bytes) => MARGIN.top + height * (1 - Number(bytes) / top),
      stepAt: (x) => Math.min(clamped(zoom.first + Math.floor(((x - MARGIN.left) / width) * steps)), zoom.end - 1),
      bytesAt: (y) => top * (1 - (y - MARGIN.top) / height),
    };
  }

  function plot(canvas, draw) {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    const frame = frameOf(canvas);
    const colour = (name) => getComputedStyle(canvas).getPropertyValue(name);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    for (const share of [0, 0.25, 0.5, 0.75, 1]) {
      const [y, step] = [frame.y(share * frame.top), zoom.first + Math.round(share * frame.steps)];
      pen.fillStyle = colour("--line");
      pen.fillRect(MARGIN.left, y, frame.x(zoom.end) - MARGIN.left, 1);
      pen.fillStyle = colour("--faint");
      pen.textAlign = "right";
      pen.fillText(bytesText(share * frame.top), MARGIN.left - 6, y + 4);
      pen.textAlign = share === 1 ? "right" : "center";
      pen.fillText(step.toLocaleString("en"), frame.x(step), canvas.clientHeight - 6);
    }
    pen.fillStyle = colour("--accent");
    draw(pen, frame);
  }

  function drawLive(pen, { x, y }) {
    // Each column of pixels shows the most among its nodes, so that a peak of one node in thousands is seen.
    const columns = new Map();
    for (let step = zoom.first; step < zoom.end; step++) {
      const left = Math.floor(x(step));
      columns.set(left, greatest(columns.get(left) ?? 0n, shown.live[step]));
    }
    const edges = [...columns.keys(), Math.floor(x(zoom.end))];
    [...columns].forEach(([left, bytes], at) => pen.fillRect(left, y(bytes), edges[at + 1] - left, y(0) - y(bytes)));
  }

  function drawArena(pen, { x, y, blocks }) {
    for (const { block, offset, end } of blocks) {
      if (end === offset) continue;
      const width = Math.max(x(block.last + 1) - x(block.first), 1);
      pen.fillStyle = `hsl(${190 + ((block.first * 47) % 110)} 60% ${45 + ((block.first * 7) % 22)}%)`;
      pen.fillRect(x(block.first), y(end), width, Math.max(y(offset) - y(end) - 0.5, 0.5));
    }
  }

  function pointedAt(event) {
    const frame = frameOf(event.target);
    const [step, bytes] = [frame.stepAt(event.offsetX), frame.bytesAt(event.offsetY)];
    const covers = ({ block, offset, end }) => block.first <= step && step <= block.last && offset <= bytes && bytes < end;
    return { step, found: event.target.id === "arena" ? shown.placed.find(covers) : undefined };
  }

  function describe(event) {
    const { step, found } = pointedAt(event);
    if (nodes[step] === undefined) return;
    byId("pointed").textContent = found
      ? `${found.block.name}: ${bytesText(found.bytes)} at offset ${found.offset.toLocaleString("en")}`
      : `node ${step}, ${nodes[step]}: ${bytesText(shown.live[step])} alive`;
  }

  function draw() {
    plot(byId("live"), drawLive);
    plot(byId("arena"), drawArena);
  }

  function release(event) {
    const { step, found } = pointedAt(event);
    if (pressed && Math.abs(event.offsetX - pressed.x) >= LEAST_DRAG) {
      zoom = { first: Math.min(step, pressed.step), end: Math.max(step, pressed.step) + 1 };
      draw();
    } else if (found) values.find(found.block.name);
    pressed = null;
  }

  function update(valueOf) {
    shown = layOut(graphs[0], valueOf);
    const exact = (bytes) => `${bytesText(bytes)} (${bytes.toLocaleString("en")} bytes)`;
    const where = nodes[shown.live.indexOf(shown.peak)];
    byId("totals").textContent =
      `The arena takes ${exact(shown.arena)}. At most ${exact(shown.peak)} are alive` +
      `${where ? `, at ${where}` : ""}. A size that data decides counts at its most.`;
    draw();
  }

  if (!graphs.length) {
    byId("plots").hidden = byId("hint").hidden = true;
    byId("totals").replaceChildren(...obstacles.map((text) => element("p", {}, text)));
    return { update() {} };
  }
  for (const canvas of [byId("live"), byId("arena")]) {
    canvas.addEventListener("mousemove", describe);
    canvas.addEventListener("mousedown", (event) => (pressed = { x: event.offsetX, step: pointedAt(event).step }));
    canvas.addEventListener("mouseup", release);
    canvas.addEventListener("dblclick", () => {
      zoom = whole;
      draw();
    });
  }
  addEventListener("resize", draw);
  return { update };
})();
