// A slider and a box for each size. Moving one updates the shapes and the memory.

(() => {
  const FARTHEST_SNAP = 2048n;
  const OPEN_END = 1024;
  const sizes = content.controls.map((control) => BigInt(control.size));

  const outOfRange = ({ least: low, most: high }, size) =>
    (low !== null && size < BigInt(low)) || (high !== null && size > BigInt(high));

  // A slider stops only at sizes that the conditions on its own symbol admit.
  function snapped(at, size) {
    const own = content.conditions.filter(({ only }) => only === at);
    const admits = (tried) => {
      const valueOf = evaluator(sizes.map((other, index) => (index === at ? tried : other)));
      return !outOfRange(content.controls[at], tried) && own.every(({ formula }) => valueOf(formula));
    };
    // Looking first in the direction of the move lets an arrow key cross a gap.
    const direction = size < sizes[at] ? -1n : 1n;
    for (const sign of [direction, -direction]) {
      for (let distance = 0n; distance <= FARTHEST_SNAP; distance++) {
        if (admits(size + sign * distance)) return size + sign * distance;
      }
    }
    return size;
  }

  function update() {
    const valueOf = evaluator(sizes);
    let broken = content.conditions.filter(({ formula }) => !valueOf(formula)).map(({ text }) => text);
    if (!broken.length) {
      const outside = content.controls.filter((control, at) => outOfRange(control, sizes[at]));
      broken = outside.map(({ name, accepts }) => `${name} is ${accepts}`);
    }
    byId("broken").hidden = !broken.length;
    byId("broken").textContent = broken.map((text) => `Not admitted: ${text}`).join("\n");
    document.body.classList.toggle("refused", broken.length > 0);
    memory.update(valueOf);
    values.update(valueOf);
  }

  function controlOf(control, at) {
    const min = control.least ?? Math.min(0, control.size);
    const max = control.most ?? Math.max(OPEN_END, 4 * control.size);
    const slider = element("input", { type: "range", min, max, value: control.size, ariaLabel: control.name });
    const box = element("input", { type: "number", value: control.size, ariaLabel: control.name });
    slider.oninput = () => {
      sizes[at] = snapped(at, BigInt(slider.valueAsNumber));
      slider.value = box.value = sizes[at];
      update();
    };
    box.oninput = () => {
      if (!/^-?\d{1,30}$/.test(box.value)) return;
      slider.value = sizes[at] = BigInt(box.value);
      update();
    };
    return element("div", {}, element("code", {}, control.name), slider, box, element("small", {}, control.accepts));
  }

  byId("controls").append(...content.controls.map(controlOf));
  byId("sizes").hidden = !content.controls.length;
  update();
})();
