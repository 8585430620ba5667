// Where each block lies at given sizes, and how many bytes are alive at each step.

// Each block starts at the highest end below it, as in `symshape plan --at`.
function layOut(graph, valueOf) {
  // For each step, by how much the live bytes change: those that are known exactly, and those that are only bounded.
  const [exact, bounded] = [0, 1].map(() => new Array(graph.steps + 1).fill(0n));
  const placed = [];
  let arena = 0n;
  for (const block of graph.blocks) {
    const { bytes, room, isExact } = roomOf(block, valueOf);
    const offset = block.below.reduce((top, other) => greatest(top, placed[other].end), 0n);
    placed.push({ block, bytes, isExact, offset, end: offset + room });
    arena = greatest(arena, offset + room);
    const changes = isExact || block.bodies ? exact : bounded;
    changes[block.first] += bytes;
    changes[block.last + 1] -= bytes;
  }
  const sums = new Map(graph.sums);
  let [known, apart, together] = [0n, 0n, null];
  const live = Array.from({ length: graph.steps }, (_, step) => {
    [known, apart] = [known + exact[step], apart + bounded[step]];
    if (sums.has(step)) together = valueOf(sums.get(step));
    return known + greatest(least(apart, together ?? apart), 0n);
  });
  return { placed, live, arena, peak: live.reduce(greatest, 0n), isExact: placed.every(({ isExact }) => isExact) };
}

// A workspace is as large as the largest of its bodies needs, whichever of them runs.
function roomOf(block, valueOf) {
  if (block.bodies) {
    const bodies = block.bodies.map((body) => layOut(content.memory.graphs[body], valueOf));
    const most = (key) => bodies.map((body) => body[key]).reduce(greatest, 0n);
    return { bytes: most("peak"), room: most("arena"), isExact: bodies.length < 2 && bodies.every((b) => b.isExact) };
  }
  const size = content.memory.sizes[block.size];
  const [bytes, unit] = [bytesOf(size, valueOf), BigInt(content.memory.alignment)];
  return { bytes, room: ((bytes + unit - 1n) / unit) * unit, isExact: size.isExact };
}

// The formula of a body that does not run may divide by zero, or lie beyond its bounds.
function bytesOf(size, valueOf) {
  const most = size.most === null ? null : BigInt(size.most);
  const found = greatest(valueOf(size.bytes) ?? most ?? 0n, 0n);
  return most === null ? found : least(found, most);
}
