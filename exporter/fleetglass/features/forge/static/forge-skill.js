// The skill editor: write or have drafted, review the diff, then save.

import { onSubmit } from "./actions.js";
import { answer, byId, fields, make, say, showFindings } from "./forge-parts.js";
import { call } from "./session.js";

const TONES = { "+": "good", "-": "bad", "@": "muted" };

const conversation = [];
let reviewed;

const boxes = (script) => [...script.querySelectorAll("input, textarea")];

function draft() {
  const scripts = [...byId("scripts").children].map((script) => boxes(script).map((box) => box.value));
  if (new Map(scripts).size < scripts.length) throw new Error("Two scripts have one name. Rename one.");
  return { ...fields(byId("skill")), scripts: Object.fromEntries(scripts) };
}

function addScript(values = ["", ""]) {
  const script = byId("skill").querySelector("template").content.firstElementChild.cloneNode(true);
  boxes(script).forEach((box, place) => (box.value = values[place]));
  byId("scripts").append(script);
}

function forgetReview() {
  byId("review").hidden = true;
  byId("findings").replaceChildren();
}

function variableField([name, need]) {
  const label = make("label", "", `${name} (${need})`);
  label.append(Object.assign(make("input", ""), { name, type: "password", autocomplete: "new-password" }));
  return label;
}

async function review() {
  const edit = draft();
  const found = await call("POST", "/api/forge/skills/review", edit);
  reviewed = { ...edit, revision: found.revision };
  showFindings(found, "Valid, and not saved yet.");
  const lines = (found.diff || "Nothing changes.").trimEnd().split("\n");
  byId("diff").replaceChildren(...lines.map((line) => make("div", TONES[line[0]] ?? "", line)));
  byId("variables").replaceChildren(...Object.entries(found.missing_variables).map(variableField));
  byId("review").hidden = found.errors.length > 0;
  byId("review").scrollIntoView({ block: "nearest" });
}

onSubmit("skill", review);

onSubmit("review", async (form) => {
  await call("POST", "/api/forge/skills/save", { ...reviewed, variables: fields(form) });
  location.assign(`/forge/skills?${new URLSearchParams({ id: reviewed.id })}`);
});

onSubmit("builder", async (form) => {
  const { text: asked } = fields(form);
  const { id, text, scripts } = draft();
  const drafted = await call("POST", "/api/forge/builder/draft", { id, text, scripts, said: [...conversation, asked] });
  conversation.push(asked, drafted.message || "Done.");
  say(make("p", "asked", asked));
  answer(drafted.html);
  form.reset();
  if (drafted.text === null) return;
  byId("skill").elements.text.value = drafted.text;
  byId("scripts").replaceChildren();
  Object.entries(drafted.scripts).forEach((script) => addScript(script));
  forgetReview();
  await review();
});

document.addEventListener("input", ({ target }) => target.closest("#skill") && forgetReview());
document.addEventListener("click", ({ target }) => {
  if (target.matches("#add-script")) addScript();
  else if (target.matches("[data-remove]")) target.closest(".script").remove();
  else return;
  forgetReview();
});
