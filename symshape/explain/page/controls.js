// A slider and a box for each size. The boxes are the only record of the sizes: every figure is worked out from them.

(() => {
  const MOST_STOPS = 4097;
  const OPEN_END = 2n ** 20n;
  const MOST_OBJECTIONS = 4;
  const firstSizes = content.controls.map((control) => BigInt(control.size));
  let lastAdmitted = firstSizes;

  const parsed = (text) => (/^\s*[-+]?\d{1,30}\s*$/.test(text) ? BigInt(text) : null);

  // The numbers that some condition compares the size with, such as the 16000 of `sr == 16000`.
  function landmarks(at) {
    const { formulas } = content;
    const tests = formulas.filter(([kind, row]) => kind === "within" && formulas[row].join() === `size,${at}`);
    return tests.filter(([, , low, high]) => low === high).map(([, , row]) => BigInt(formulas[row][1]));
  }

  // Where a slider stops: at every admitted size or, of too many, at the round ones, which makes its scale logarithmic.
  function stopsOf(at) {
    const admitted = (start, direction) => admission.firstAdmitted(firstSizes, at, start, direction);
    const { least: first, most: last } = content.controls[at];
    const marks = [...landmarks(at), firstSizes[at]];
    const low = first === null ? least(firstSizes[at], 0n) : BigInt(first);
    const high = last === null ? greatest(OPEN_END, 4n * firstSizes[at]) : BigInt(last);
    const every = [];
    let size = last === null ? low : admitted(low, 1n);
    while (last !== null && size !== null && every.length < MOST_STOPS) {
      every.push(size);
      size = admitted(size + 1n, 1n);
    }
    if (size === null) return every;
    const round = [low, high, 0n, ...marks];
    for (let unit = 1n; unit <= greatest(high, -low); unit *= 10n) {
      for (let digits = 1n; digits < 100n; digits++) round.push(digits * unit, -digits * unit);
    }
    for (let power = 1n; power <= high; power *= 2n) round.push(power);
    const inRange = [...new Set(round)].filter((each) => low <= each && each <= high);
    return [...new Set(inRange.map((each) => admitted(each, 1n)))].filter((each) => each !== null).sort(compared);
  }

  function controlOf({ name, size, accepts, origin, isInput, isExample }, at) {
    const stops = stopsOf(at);
    // A browser would otherwise put back old text, unannounced, when the reader returns to the page.
    const common = { autocomplete: "off", ariaLabel: name };
    const slider = element("input", { type: "range", min: 0, max: Math.max(stops.length - 1, 0), ...common });
    const box = element("input", { type: "text", value: size, spellcheck: false, ...common });
    if (stops[0] >= 0n) box.inputMode = "numeric";
    slider.oninput = () => {
      box.value = stops[slider.valueAsNumber] ?? box.value;
      update();
    };
    box.oninput = update;
    box.onkeydown = (event) => {
      const direction = { ArrowUp: 1n, ArrowDown: -1n }[event.key];
      if (!direction) return;
      event.preventDefault();
      const start = (parsed(box.value) ?? lastAdmitted[at]) + direction;
      box.value = admission.firstAdmitted(firstSizes, at, start, direction) ?? box.value;
      update();
    };
    // Gives the size in the box, or null, and moves the slider there. An admitted size that was typed becomes a stop.
    function read() {
      const typed = parsed(box.value);
      box.ariaInvalid = typed === null;
      if (typed === null) return null;
      if (!stops.includes(typed) && admission.firstAdmitted(firstSizes, at, typed, 1n) === typed) {
        stops.push(typed);
        stops.sort(compared);
        slider.max = stops.length - 1;
      }
      slider.value = Math.max(stops.findLastIndex((stop) => stop <= typed), 0);
      slider.ariaValueText = typed;
      return typed;
    }
    const remarks = [!isInput && "decided by data", accepts, isExample && "no bound, so only an example"];
    const remark = element("small", {}, remarks.filter(Boolean).join("; "));
    const parts = [element("code", { title: origin }, name), slider, box, remark];
    return { box, read, row: element("div", {}, ...parts) };
  }

  function offer(sizes, wanted) {
    const texts = content.controls.map(({ name }, at) => `${name}=${wanted[at]}`);
    const changes = texts.filter((_, at) => sizes[at] !== wanted[at]);
    return button(changes.join(", "), () => {
      controls.forEach(({ box }, at) => (box.value = wanted[at]));
      update();
      controls[wanted.findIndex((size, at) => size !== sizes[at])].box.focus();
    });
  }

  // What is wrong with the sizes, and the way out. Empty if they are admitted.
  function complaints(sizes) {
    const line = (...parts) => element("p", {}, ...parts);
    if (sizes.includes(null)) {
      const wrong = content.controls.filter((_, at) => sizes[at] === null);
      return wrong.map(({ name }) => line(`${name} must be a whole number, in digits only.`));
    }
    const objections = admission.objections(sizes);
    if (!objections.length) return [];
    const lines = objections.slice(0, MOST_OBJECTIONS).map((text) => line(`Not admitted: ${text}`));
    if (objections.length > lines.length) lines.push(line(`and ${objections.length - lines.length} more`));
    const offers = admission.nearest(sizes).flatMap((found) => [" and ", offer(sizes, found)]);
    if (offers.length) lines.push(line("The nearest sizes that run are ", ...offers.slice(1)));
    else if (!admission.objections(lastAdmitted).length) lines.push(line("Go back to ", offer(sizes, lastAdmitted)));
    return lines;
  }

  function update() {
    const sizes = controls.map((control) => control.read());
    const lines = complaints(sizes);
    byId("broken").replaceChildren(...lines);
    if (!lines.length) lastAdmitted = sizes;
    const valueOf = lines.length ? null : evaluator(sizes);
    memory.update(sizes, valueOf);
    values.update(valueOf);
  }

  const controls = content.controls.map(controlOf);
  const bar = byId("sizes");
  byId("controls").append(...controls.map(({ row }) => row));
  bar.hidden = !controls.length && !admission.objections([]).length;
  update();
  addEventListener("pageshow", update);

  // The bar stays at the top of a wide window, so whatever is scrolled to or focused has to stop below it.
  const covered = () => (getComputedStyle(bar).position === "sticky" ? bar.offsetHeight : 0) + 8;
  new ResizeObserver(() => document.body.style.setProperty("--covered", `${covered()}px`)).observe(bar);
  addEventListener("focusin", ({ target }) => {
    const isBelowBar = target.closest?.("#memory, #values") && target.matches(":focus-visible");
    if (isBelowBar && target.getBoundingClientRect().top < covered()) target.scrollIntoView();
  });
})();
