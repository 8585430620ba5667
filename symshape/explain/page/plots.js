// Draws the plot of live bytes and the map of the arena.
// A view has the `layout`, the `peak`'s step, the `chosen` step, and the `zoom`: the steps from `first` up to `end`.

const plots = (() => {
  const MARGIN = { left: 66, right: 6, top: 20, bottom: 22 };

  // The steps of the zoom fill the width, and the highest block among them the height.
  function frameOf(canvas, { layout, zoom }) {
    const width = canvas.clientWidth - MARGIN.left - MARGIN.right;
    const height = canvas.clientHeight - MARGIN.top - MARGIN.bottom;
    const steps = zoom.end - zoom.first;
    const blocks = layout.placed.filter(({ block }) => block.first < zoom.end && block.last >= zoom.first);
    const top = Number(blocks.reduce((most, { end }) => greatest(most, end), 0n)) || 1;
    const clamped = (step) => Math.min(Math.max(step, zoom.first), zoom.end);
    return {
      steps,
      blocks,
      top,
      x: (step) => MARGIN.left + (width * (clamped(step) - zoom.first)) / steps,
      y: (bytes) => MARGIN.top + height * (1 - Number(bytes) / top),
      stepAt: (x) => Math.min(clamped(zoom.first + Math.floor(((x - MARGIN.left) / width) * steps)), zoom.end - 1),
    };
  }

  // A block is drawn at least a pixel wide and high, so that it can be seen and pointed at.
  function boxOf({ block, offset, end }, { x, y }) {
    return [x(block.first), y(end), Math.max(x(block.last + 1) - x(block.first), 1), Math.max(y(offset) - y(end), 1)];
  }

  function plot(canvas, view, drawBody) {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const [pen, frame, { zoom }] = [canvas.getContext("2d"), frameOf(canvas, view), view];
    const use = (colour) => (pen.fillStyle = getComputedStyle(canvas).getPropertyValue(colour));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    for (const share of [0, 0.25, 0.5, 0.75, 1]) {
      const [y, step] = [frame.y(share * frame.top), zoom.first + Math.round(share * (frame.steps - 1))];
      use("--line");
      pen.fillRect(MARGIN.left, y, frame.x(zoom.end) - MARGIN.left, 1);
      use("--faint");
      pen.textAlign = "right";
      pen.fillText(bytesText(share * frame.top), MARGIN.left - 6, y + 4);
      pen.textAlign = "center";
      pen.fillText(grouped(step), Math.min(frame.x(step + 0.5), canvas.clientWidth - 18), canvas.clientHeight - 6);
    }
    use("--accent");
    drawBody(pen, frame, view);
    for (const [step, colour] of [[view.chosen, "--ink"], [view.peak, "--wrong"]]) {
      if (step < zoom.first || step >= zoom.end) continue;
      const x = frame.x(step + 0.5);
      use(colour);
      // Dashes leave a peak of one pixel in sight.
      for (let y = MARGIN.top - 6; y < frame.y(0); y += 9) pen.fillRect(x - 0.75, y, 1.5, 4);
      if (colour === "--wrong") pen.fillText("peak", Math.min(x, canvas.clientWidth - 16), MARGIN.top - 9);
    }
  }

  function drawLive(pen, { x, y }, { layout, zoom }) {
    // Each column of pixels shows the most among its steps, so that a peak of one step in thousands is seen.
    const columns = new Map();
    for (let step = zoom.first; step < zoom.end; step++) {
      const left = Math.floor(x(step));
      columns.set(left, greatest(columns.get(left) ?? 0n, layout.live[step]));
    }
    const edges = [...columns.keys(), Math.ceil(x(zoom.end))];
    [...columns].forEach(([left, bytes], at) => pen.fillRect(left, y(bytes), edges[at + 1] - left, y(0) - y(bytes)));
  }

  function drawArena(pen, frame) {
    for (const each of frame.blocks.filter(({ offset, end }) => end > offset)) {
      const [[left, top, width, height], { first }] = [boxOf(each, frame), each.block];
      pen.fillStyle = `hsl(${190 + ((first * 47) % 110)} 60% ${45 + ((first * 7) % 22)}%)`;
      pen.fillRect(left, top, width, height - 0.5);
    }
  }

  return {
    draw(view) {
      plot(byId("live"), view, drawLive);
      plot(byId("arena"), view, drawArena);
    },
    // The step under the pointer and, in the arena, the block: the largest, where slivers overlap.
    pointedAt({ target, offsetX: x, offsetY: y }, view) {
      const frame = frameOf(target, view);
      const covers = (each) => {
        const [left, top, width, height] = boxOf(each, frame);
        return each.bytes > 0n && left <= x && x < left + width && top <= y && y < top + height;
      };
      const found = target.id === "arena" ? frame.blocks.filter(covers) : [];
      return { step: frame.stepAt(x), found: found.sort((a, b) => compared(b.bytes, a.bytes))[0] };
    },
  };
})();
