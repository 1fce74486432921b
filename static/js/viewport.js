// Pan and zoom for a picture that is redrawn underneath, by mouse, touch and keyboard.

const [LEAST, READABLE, MOST] = [0.02, 0.72, 2.5];
const STEP = 1.25;
const PAN = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] };
const KEPT_IN_SIGHT = 60; // px
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function viewport(stage) {
  // The transform lives in a style sheet, where no morph can undo it.
  const sheet = new CSSStyleSheet();
  const { style } = sheet.cssRules[sheet.insertRule(`#${stage.id} svg.lineage-graph {}`)];
  document.adoptedStyleSheets.push(sheet);
  stage.classList.add("movable");
  const pointers = new Map();
  let [x, y, scale, travelled, anchor] = [0, 0, 1, 0, null];

  const picture = () => stage.querySelector("svg");
  const size = () => picture()?.viewBox.baseVal ?? { width: 1, height: 1 };
  const place = (node) => node.transform.baseVal[0].matrix;

  function moveTo(newX, newY) {
    const { width, height } = size();
    x = clamp(newX, KEPT_IN_SIGHT - width * scale, stage.clientWidth - KEPT_IN_SIGHT);
    y = clamp(newY, KEPT_IN_SIGHT - height * scale, stage.clientHeight - KEPT_IN_SIGHT);
    style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }

  function zoom(factor, point) {
    const box = stage.getBoundingClientRect();
    const [aroundX, aroundY] = point ? [point.x - box.x, point.y - box.y] : [box.width / 2, box.height / 2];
    const change = clamp(scale * factor, LEAST, MOST) / scale;
    scale *= change;
    moveTo(aroundX - (aroundX - x) * change, aroundY - (aroundY - y) * change);
  }

  // All of the picture if that leaves it at least this large, and else the part around the anchor.
  function fit(least = LEAST) {
    const { width, height } = size();
    scale = clamp(Math.min(stage.clientWidth / width, stage.clientHeight / height), least, 1);
    hold(stage.querySelector(".node.selected") ?? stage.querySelector(".node.root"));
    const { width: nodeWidth, height: nodeHeight } = anchor?.node.getBBox() ?? size();
    const along = (room, length, middle) =>
      length * scale <= room ? (room - length * scale) / 2 : clamp(room / 2 - middle * scale, room - length * scale, 0);
    moveTo(
      along(stage.clientWidth, width, (anchor?.x ?? 0) + nodeWidth / 2),
      along(stage.clientHeight, height, (anchor?.y ?? 0) + nodeHeight / 2),
    );
  }

  // This node stays where it is on the screen, however the picture grows around it.
  function hold(node) {
    anchor = node ? { node, x: place(node).e, y: place(node).f } : null;
  }

  function redrawn() {
    const [before, node] = [anchor, anchor && document.getElementById(anchor.node.id)];
    if (!node) return fit(READABLE);
    hold(node);
    moveTo(x + (before.x - anchor.x) * scale, y + (before.y - anchor.y) * scale);
  }

  function reveal(element) {
    const [box, frame] = [element.getBoundingClientRect(), stage.getBoundingClientRect()];
    const shift = (near, far) => (near > 0 ? near + 16 : far < 0 ? far - 16 : 0);
    moveTo(x + shift(frame.left - box.left, frame.right - box.right), y + shift(frame.top - box.top, frame.bottom - box.bottom));
  }

  function press(key) {
    if (PAN[key]) moveTo(x + PAN[key][0], y + PAN[key][1]);
    else if (key === "+" || key === "=") zoom(STEP);
    else if (key === "-") zoom(1 / STEP);
    else if (key === "0") fit();
    else return false;
    return true;
  }

  function drag({ pointerId, clientX, clientY }) {
    const from = pointers.get(pointerId);
    if (!from) return;
    const to = { x: clientX, y: clientY };
    const other = [...pointers.values()].find((point) => point !== from);
    pointers.set(pointerId, to);
    travelled += Math.hypot(to.x - from.x, to.y - from.y);
    stage.classList.toggle("dragged", travelled > 6);
    if (!other) return moveTo(x + to.x - from.x, y + to.y - from.y);
    const apart = (point) => Math.hypot(point.x - other.x, point.y - other.y) || 1;
    zoom(apart(to) / apart(from), other);
  }

  stage.addEventListener("pointerdown", ({ button, pointerId, clientX, clientY }) => {
    if (!pointers.size) travelled = 0;
    if (button === 0) pointers.set(pointerId, { x: clientX, y: clientY });
  });
  addEventListener("pointermove", drag);
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, ({ pointerId }) => {
      pointers.delete(pointerId);
      stage.classList.remove("dragged");
    });
  }
  stage.addEventListener("dragstart", (event) => event.preventDefault());
  stage.addEventListener("click", (event) => event.detail && travelled > 6 && event.preventDefault());
  stage.addEventListener("wheel", (event) => {
    // Until the picture has been clicked, a plain wheel scrolls the page.
    if (!event.ctrlKey && !event.metaKey && !stage.matches(":focus-within")) return;
    event.preventDefault();
    zoom(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 16 : 1), -40, 40) / 200), { x: event.clientX, y: event.clientY });
  }, { passive: false });
  stage.addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey && press(event.key)) event.preventDefault();
  });
  stage.addEventListener("focusin", ({ target }) => target !== stage && target.matches(":focus-visible") && reveal(target));
  new MutationObserver(redrawn).observe(stage, { subtree: true, childList: true, attributeFilter: ["transform"] });

  fit(READABLE);
  return { press, hold, reveal, refit: () => fit(READABLE) };
}
