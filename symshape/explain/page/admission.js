// Which sizes the model admits, and the nearest ones that it does.

const admission = (() => {
  const FARTHEST = 2n ** 63n - 1n;
  const MOST_RANGES = 20000;
  const controls = content.controls.map(({ least: low, most: high }, at) => ({
    low: low === null ? -FARTHEST : BigInt(low),
    high: high === null ? FARTHEST : BigInt(high),
    own: content.conditions.filter((each) => each.controls.length === 1 && each.controls[0] === at),
    all: content.conditions.filter((each) => each.controls.includes(at)),
  }));

  const hull = (values) => [values.reduce(least), values.reduce(greatest)];
  const corners = (fold) => (a, b) => hull(a.flatMap((x) => b.map((y) => fold(x, y))));

  // As `evaluator`, where one size is anywhere in a range: gives the least and the most that a row can be, or null.
  function rangeEvaluator(sizes, varied, range) {
    const known = new Map();

    function compute([operator, ...operands]) {
      if (operator === "int") return hull([BigInt(operands[0])]);
      if (operator === "size") return operands[0] === varied ? range : hull([sizes[operands[0]]]);
      const [a, b, c] = operands.map(rangeOf);
      if (operator === "select") return a[0] ? b : a[1] ? b && c && hull([...b, ...c]) : c;
      if (operator === "within") {
        if (!a) return [0n, 1n];
        const [low, high] = [operands[1] === operands[0] ? a[0] : b[0], operands[2] === operands[0] ? a[1] : c[0]];
        return [BigInt(low <= a[0] && a[1] <= high), BigInt(low <= a[1] && a[0] <= high)];
      }
      const ranges = operands.map(rangeOf);
      if (ranges.includes(null) || (operator === "div" && b[0] <= 0n && 0n <= b[1])) return null;
      return ranges.reduce(corners({ ...FOLDS, all: least, any: greatest }[operator]));
    }

    function rangeOf(row) {
      if (!known.has(row)) known.set(row, compute(content.formulas[row]));
      return known.get(row);
    }

    return rangeOf;
  }

  function meets(conditions, sizes) {
    const valueOf = evaluator(sizes);
    return conditions.every(({ formula }) => valueOf(formula));
  }

  // The first size from `start` on, going up (1n) or down (-1n), at which the conditions hold; null if none is found.
  // It looks at ranges of growing length, skips one in which a condition cannot hold, and halves any other.
  function seek(conditions, sizes, at, start, direction) {
    const { low, high } = controls[at];
    let [next, length] = [direction > 0n ? greatest(start, low) : least(start, high), 1n];
    for (let count = 0; count < MOST_RANGES && low <= next && next <= high; count++) {
      if (length === 1n && meets(conditions, sizes.with(at, next))) return next;
      const rangeOf = rangeEvaluator(sizes, at, hull([next, next + direction * (length - 1n)]));
      if (length > 1n && conditions.every(({ formula }) => rangeOf(formula)[1])) length /= 2n;
      else [next, length] = [next + direction * length, 2n * length];
    }
    return null;
  }

  const isOutside = (size, at) => size < controls[at].low || size > controls[at].high;
  const distinct = (found) => [...new Map(found.map((each) => [each.join(), each])).values()];

  // The controls, in groups that no condition ties to one another.
  function groups() {
    const groupOf = controls.map((_, at) => [at]);
    for (const condition of content.conditions) {
      const joined = [...new Set(condition.controls.flatMap((at) => groupOf[at]))].sort(compared);
      for (const at of joined) groupOf[at] = joined;
    }
    return [...new Set(groupOf)];
  }

  // Sizes that break a condition of their own must change. If that is not enough, one more size of the group may.
  function repairs(sizes, group) {
    const conditions = [...new Set(group.flatMap((at) => controls[at].all))];
    const isMended = (tried) => !group.some((at) => isOutside(tried[at], at)) && meets(conditions, tried);
    const [lower, higher] = [-1n, 1n].map((direction) =>
      sizes.map((size, at) => {
        const find = (way) => seek(controls[at].own, sizes, at, size, way);
        return group.includes(at) ? (find(direction) ?? find(-direction) ?? size) : size;
      }),
    );
    if ([lower, higher].some(isMended)) return [lower, higher].filter(isMended);

    const moved = (at) =>
      [-1n, 1n]
        .map((direction) => seek(controls[at].all, lower, at, sizes[at], direction))
        .filter((size) => size !== null)
        .map((size) => lower.with(at, size))
        .filter(isMended);
    // An empty batch meets most conditions, but is seldom what was meant.
    const change = (size, at) => greatest(size - sizes[at], sizes[at] - size) + (size || !sizes[at] ? 0n : FARTHEST);
    const distance = (found) => found.map((each) => each.map(change).reduce(FOLDS.add)).reduce(least);
    const broken = conditions.filter((condition) => !meets([condition], lower));
    const suspects = group.filter((at) => broken.every((condition) => condition.controls.includes(at)));
    const options = suspects.reverse().map(moved).filter((found) => found.length);
    return options.sort((a, b) => compared(distance(a), distance(b)))[0] ?? [];
  }

  // The nearest admitted sizes below and above, as the command line finds them. Empty if none are found.
  function nearest(sizes) {
    const [below, above] = [[...sizes], [...sizes]];
    for (const group of groups()) {
      const found = repairs(sizes, group);
      if (!found.length) return [];
      for (const at of group) [below[at], above[at]] = [found[0][at], found.at(-1)[at]];
    }
    return distinct([below, above]).filter((each) => meets(content.conditions, each));
  }

  function objections(sizes) {
    const valueOf = evaluator(sizes);
    const broken = content.conditions.filter(({ formula }) => !valueOf(formula));
    const stated = broken.filter(({ isImplied }) => !isImplied);
    if (broken.length) return (stated.length ? stated : broken).map(({ text }) => text);
    const outside = content.controls.filter((_, at) => isOutside(sizes[at], at));
    return outside.map(({ name, accepts }) => `${name} must be ${accepts}, and fit in 64 bits`);
  }

  // The first size from `start` on that the conditions on that control alone admit.
  const firstAdmitted = (sizes, at, start, direction) => seek(controls[at].own, sizes, at, start, direction);

  return { objections, nearest, firstAdmitted };
})();
