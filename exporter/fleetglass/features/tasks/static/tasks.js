// The task board: filters that the server applies, plans to confirm, and running costs.

import { toast } from "./actions.js";
import { bindKey } from "./keys.js";
import { refresh } from "./live.js";
import { call } from "./session.js";

// A running task's figures change without the ledger, which alone tells open pages.
const METER_MS = 1000;
const TYPING_MS = 60;
const DOLLARS = { style: "currency", currency: "USD", maximumFractionDigits: 4 };

const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

let typing;
function filter(form) {
  const chosen = [...new FormData(form)].filter(([, value]) => value);
  history.replaceState(null, "", `?${new URLSearchParams(chosen)}`);
  clearTimeout(typing);
  typing = setTimeout(refresh, TYPING_MS);
}

function proposedRow(task, index) {
  const price = task.estimate_usd?.toLocaleString("en-US", DOLLARS) ?? "no price";
  const about = [task.type, task.criticality, task.model, price].join(" · ");
  const box = make("input", { type: "checkbox", name: "task", value: index, checked: true });
  const text = make("span", {}, task.title, make("small", {}, about), make("small", {}, task.brief));
  return make("li", {}, make("label", {}, box, text));
}

function propose({ project, by, tasks }) {
  const form = document.getElementById("proposal");
  form.querySelector("h3").textContent = `For ${project}, rated by ${by}`;
  form.querySelector("ul").replaceChildren(...tasks.map(proposedRow));
  form.hidden = false;
  form.onreset = () => (form.hidden = true);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const ticked = new FormData(form).getAll("task").map((index) => tasks[index]);
    const drafts = ticked.map(({ title, brief, type, criticality }) => ({ title, brief, type, criticality }));
    form.hidden = true;
    try {
      await call("POST", "/api/tasks/confirm", { project, tasks: drafts });
      toast("Added to the backlog.");
      refresh();
    } catch (error) {
      form.hidden = false;
      toast(error.message, true);
    }
  };
}

document.addEventListener("input", ({ target }) => target.closest("#filters") && filter(target.form));
document.addEventListener("submit", (event) => event.target.matches("#filters") && event.preventDefault());
document.addEventListener("done", ({ target, detail }) => {
  detail.warnings?.forEach((warning) => toast(warning, true));
  if (target.matches("#plan")) propose(detail);
});
document.addEventListener("click", ({ target }) => {
  if (!target.dataset.edit) return;
  const project = JSON.parse(target.dataset.edit);
  for (const field of document.querySelectorAll("#project [name]")) field.value = project[field.name] ?? "";
  document.querySelector("#project [name=budget_usd]").focus();
});
bindKey("/", "Search all tasks", () => document.querySelector("#filters input")?.focus());
setInterval(() => !document.hidden && document.querySelector("[data-running]") && refresh(), METER_MS);
