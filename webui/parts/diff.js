/** `x-si-diff="[before, after]"` shows two texts as one, line by line. */

import { element } from "./element.js";

/** Pairs of a tag (ins, del or span) and a line, around the longest run of lines that both texts have. */
function changes(before, after) {
  const [old, fresh] = [before, after].map((text) => (text ? text.split("\n") : []));
  const common = Array.from({ length: old.length + 1 }, () => new Uint32Array(fresh.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = fresh.length - 1; j >= 0; j--) {
      common[i][j] = old[i] === fresh[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const lines = [];
  for (let i = 0, j = 0; i < old.length || j < fresh.length; ) {
    if (old[i] === fresh[j]) lines.push(["span", old[i++]]), j++;
    else if (i < old.length && common[i + 1][j] === common[i][j]) lines.push(["del", old[i++]]);
    else lines.push(["ins", fresh[j++]]);
  }
  return lines;
}

export const diff = (before, after) =>
  element("div", { className: "si-diff" }, ...changes(before, after).map(([tag, line]) => element(tag, {}, line || " ")));

Alpine.directive("si-diff", (holder, { expression }, { evaluate, effect }) => {
  effect(() => {
    const drawn = diff(...evaluate(expression));
    if (!drawn.isEqualNode(holder.firstChild)) holder.replaceChildren(drawn);
  });
});
