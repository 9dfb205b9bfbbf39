// Forms and buttons that post JSON, and the toasts that say how it went.

import { refresh } from "./live.js";
import { call } from "./session.js";

const TOAST_MS = 4000;
const FAILURE_MS = 12000;

export function toast(text, failed = false) {
  const note = document.createElement("p");
  Object.assign(note, { textContent: text, className: failed ? "toast bad" : "toast" });
  note.onclick = () => note.remove();
  document.getElementById("toasts").append(note);
  setTimeout(note.onclick, failed ? FAILURE_MS : TOAST_MS);
}

// For a form that a script of its own sends. A failure becomes a toast.
export function onSubmit(id, handle) {
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    // `form.id` would be the field of that name.
    if (!form.matches(`#${id}`)) return;
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    await handle(form, event.submitter).catch((error) => toast(error.message, true));
    form.ariaBusy = null;
  });
}

async function post(source, { post: path, body = "{}", confirm: question, done }, fields) {
  if (source.ariaBusy || (question && !confirm(question))) return;
  source.ariaBusy = "true";
  try {
    const detail = await call("POST", path, { ...JSON.parse(body), ...fields });
    if (done) toast(done);
    if (source instanceof HTMLFormElement) source.reset();
    source.dispatchEvent(new CustomEvent("done", { bubbles: true, detail }));
    refresh();
  } catch (error) {
    toast(error.message, true);
  } finally {
    source.ariaBusy = null;
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-post]");
  if (button && !(button.form && button.type === "submit")) post(button, button.dataset, {});
});

// A form's submit button may name a path and a toast of its own.
document.addEventListener("submit", (event) => {
  const form = event.target;
  const options = { ...form.dataset, ...event.submitter?.dataset };
  if (!options.post) return;
  event.preventDefault();
  post(form, options, Object.fromEntries(new FormData(form)));
});
