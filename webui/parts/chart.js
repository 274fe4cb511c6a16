/** `x-si-chart="drawing"` draws one of ../charts.js, and follows its data, its width and the theme. */

Alpine.directive("si-chart", (element, { expression }, { evaluate, effect, cleanup }) => {
  let plot, drawing;
  const size = () => ({ width: element.clientWidth, height: 200 });

  function draw() {
    plot?.destroy();
    plot = null;
    if (!element.clientWidth) return;
    const style = getComputedStyle(element);
    const colour = (name) => style.getPropertyValue(name).trim();
    const line = { stroke: colour("--color-border"), width: 1 };
    const axis = { stroke: colour("--color-text-muted"), font: `11px ${style.fontFamily}`, grid: line, ticks: { show: false } };
    const { data, axes, ...options } = drawing(colour);
    const cursor = { y: false, drag: { x: false } };
    plot = new uPlot({ ...size(), ...options, cursor, axes: axes.map((each) => ({ ...axis, ...each })) }, data, element);
  }

  element.classList.add("si-chart");
  element.role = "img";
  effect(() => {
    drawing = evaluate(expression).drawing;
    queueMicrotask(draw);
  });
  const resized = new ResizeObserver(() => plot?.width === element.clientWidth || requestAnimationFrame(draw));
  const themed = new MutationObserver(draw);
  resized.observe(element);
  themed.observe(document.body, { attributeFilter: ["class"] });
  cleanup(() => {
    resized.disconnect();
    themed.disconnect();
    plot?.destroy();
  });
});
