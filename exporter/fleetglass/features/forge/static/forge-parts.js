// What the pages about a Forge agent share.

export const byId = (id) => document.getElementById(id);
export const make = (tag, className, textContent = "") =>
  Object.assign(document.createElement(tag), { className, textContent });
export const fields = (form) => Object.fromEntries(new FormData(form));

export function showFindings({ errors, warnings }, otherwise) {
  byId("findings").replaceChildren(
    ...errors.map((text) => make("p", "callout failure", text)),
    ...warnings.map((text) => make("p", "callout", text)),
    ...(errors.length ? [] : [make("p", "good", otherwise)]),
  );
}

export function say(node) {
  byId("talk").append(node);
  node.scrollIntoView({ block: "nearest" });
  return node;
}

// The server has rendered it from Markdown, with any HTML in that escaped.
export const answer = (html) => say(Object.assign(make("div", "answer markdown"), { innerHTML: html }));

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  if (!event.target.matches("textarea[aria-label=Message]")) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});
