// Pieces that several views share.

import { el, patch, region } from "./dom.js";

const NOTICE_MS = 6000;
/** @type {Record<string, string>} */
const TONES = { running: "good", failed: "bad", disabled: "idle", discovered: "idle" };

/** Dispatches `change` when something was done that the views should show at once. */
export const changes = new EventTarget();

/** @param {string} state */
export function stage(state) {
  return el("span", { class: `stage ${TONES[state] ?? "warn"}` }, state);
}

/** @param {unknown} what A `Problem` or an `Error`. @param {"bad" | "warn"} tone */
export function problem(what, tone = "bad") {
  const { message, hint } = /** @type {Problem} */ (what);
  return el("div", { class: `problem ${tone}` }, message, hint && el("p", {}, prose(hint)));
}

/** Sets what stands between backticks as code. @param {string} text */
export function prose(text) {
  return text.split("`").map((part, place) => (place % 2 ? el("code", {}, part) : part));
}

/** @type {(title: string, ...advice: Child[]) => Element} */
export function empty(title, ...advice) {
  return el(
    "div",
    { class: "empty", "data-key": "empty" },
    el("h2", {}, title),
    el("p", {}, advice),
  );
}

/** @type {(title: string, ...children: Child[]) => Element} */
export function card(title, ...children) {
  return el("section", { class: "card", "data-key": title }, el("h2", {}, title), children);
}

/** @type {(text: string, href: string, isCurrent?: boolean) => Element} */
export function link(text, href, isCurrent = false) {
  return el("a", { href, "data-key": href, "aria-current": isCurrent && "page" }, text);
}

/** @type {(kind: string, headings: string[], rows: Child) => Element} */
export function table(kind, headings, rows) {
  const head = el(
    "tr",
    {},
    headings.map((heading) => el("th", { scope: "col" }, heading)),
  );
  return el("table", { class: kind }, el("thead", {}, head), el("tbody", {}, rows));
}

/** @type {(label: string, work: () => unknown, kind?: string) => HTMLButtonElement} */
export function button(label, work, kind) {
  return el("button", { type: "button", class: kind, onclick: handler(work) }, label);
}

/** Ctrl-Enter submits it from any field. @type {(work: () => unknown, ...children: Child[]) => HTMLFormElement} */
export function form(work, ...children) {
  const element = el("form", { onsubmit: handler(work), autocomplete: "off" }, children);
  element.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
  };
  return element;
}

/** @param {string} label */
export const submit = (label) => el("button", { class: "primary" }, label);

/** Runs one at a time. A busy control is not disabled, which would drop the focus. @param {() => unknown} work */
function handler(work) {
  return async (/** @type {Event} */ event) => {
    event.preventDefault();
    const control = /** @type {Element} */ (event.currentTarget);
    if (control.hasAttribute("aria-busy")) return;
    control.setAttribute("aria-busy", "true");
    clearNotice();
    try {
      await work();
    } catch (error) {
      notice(problem(error));
    }
    control.removeAttribute("aria-busy");
    changes.dispatchEvent(new Event("change"));
  };
}

/** Says that something was done. With warnings, it stays. @param {string} text @param {Problem[] | null} warnings */
export function report(text, warnings) {
  const shown = notice([el("p", {}, text), warnings?.map((warning) => problem(warning, "warn"))]);
  if (!warnings?.length) setTimeout(() => shown.remove(), NOTICE_MS);
}

const clearNotice = () => patch(region("notice"));

/** @param {Child} content */
function notice(content) {
  const dismiss = el("button", { type: "button", onclick: clearNotice }, "Dismiss");
  const shown = el("div", { class: "card" }, el("div", {}, content), dismiss);
  region("notice").replaceChildren(shown);
  return shown;
}

/** Opens a modal, which is gone once it closes. @type {(title: string, ...children: Child[]) => HTMLDialogElement} */
export function modal(title, ...children) {
  const dialog = el("dialog", { "aria-label": title }, el("h2", {}, title), children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
