const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

/** Fetch a component, run its module scripts, and return its title and markup. */
async function load(path) {
  const url = new URL(path, location.origin);
  const page = new DOMParser().parseFromString(await (await fetch(url)).text(), "text/html");
  for (const script of page.querySelectorAll("script")) {
    script.remove();
    if (script.type !== "module") {
      const copy = Object.assign(document.createElement("script"), { src: script.getAttribute("src") });
      await new Promise((loaded) => (document.head.appendChild(copy).onload = loaded));
      continue;
    }
    // A blob has no base address, so imports in an inline script must be made absolute.
    const code = script.text.replace(/((?:from|import)\s*["'])\//g, `$1${location.origin}/`);
    const inline = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
    await import(script.hasAttribute("src") ? new URL(script.getAttribute("src"), url).href : inline);
  }
  const nodes = [...page.head.querySelectorAll("style, link"), ...page.body.childNodes];
  for (const parent of nodes) await expandComponents(parent);
  return { title: page.title, nodes };
}

async function expandComponents(node) {
  if (node.matches?.("x-component")) {
    const path = node.getAttribute("path");
    node.append(...(await load(path.startsWith("/") ? path : `/components/${path}`)).nodes);
  } else {
    for (const child of (node.localName === "template" ? node.content : node).children ?? []) {
      await expandComponents(child);
    }
  }
}

/** `frame` names a template of the page to put the component in. */
export async function openModal(path, frame) {
  const { title, nodes } = await load(path);
  const modal = fromTemplate("modal");
  const body = modal.querySelector(".modal-bd");
  if (typeof frame === "string") body.append(fromTemplate(frame));
  (body.querySelector("[data-slot]") ?? body).append(...nodes);
  modal.querySelector(".modal-title").textContent = title;
  modal.querySelector(".modal-close").onclick = closeModal;
  modal.querySelector(".modal-inner").ariaLabel = title;
  document.body.append(modal);
}

export function closeModal() {
  [...document.querySelectorAll(".modal")].at(-1)?.remove();
}

Object.assign(globalThis, { openModal, closeModal });
addEventListener("keydown", (event) => event.key === "Escape" && closeModal());
