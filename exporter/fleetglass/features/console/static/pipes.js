// The form that starts a pipe, and then follows it.

import { toast } from "./actions.js";
import { call } from "./session.js";

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.id !== "new-pipe") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const fields = new FormData(form);
  const steps = fields.getAll("step").filter(Boolean);
  try {
    const { id } = await call("POST", "/api/pipes", { steps, prompt: fields.get("prompt"), folder: fields.get("folder") });
    location.assign(`/pipes?id=${id}`);
  } catch (error) {
    toast(error.message, true);
  } finally {
    form.ariaBusy = null;
  }
});
