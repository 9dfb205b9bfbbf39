// The Voice panel in every page's header.

import { onChange } from "./live.js";
import { redraw } from "./redraw.js";
import { call, ready } from "./session.js";
import { localVoices, voiceOf } from "./speech.js";
import { SILENT, chosenVoice, events, listen, mark, queue, status, store, stored } from "./voice_queue.js";

// News also goes stale while nothing changes.
const RECHECK_MS = 15000;

const element = (id) => document.getElementById(id);
const control = (name) => element("voice").querySelector(`[name=${name}]`);

function make(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value !== false) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function queueRow({ id, key, headline, detail }) {
  const speaking = key === status.speaking?.key;
  const link = make("a", { href: `/session?id=${encodeURIComponent(id)}` }, headline);
  return make(
    "li",
    { "data-key": key },
    make("span", { class: "grow" }, link, make("small", { class: "clipped" }, detail)),
    make("span", { class: "badge busy" }, speaking ? "speaking" : ""),
    make("button", { type: "button", name: "remove", value: key, class: "quiet" }, "Remove"),
  );
}

function projectRow(project) {
  const chosen = chosenVoice(project) === SILENT ? SILENT : voiceOf(project, chosenVoice(project)).name;
  const names = [...localVoices().map((voice) => voice.name), SILENT];
  const options = names.map((name) => make("option", { selected: name === chosen }, name));
  const select = make("select", { "data-project": project, "aria-label": `Voice of ${project}` }, ...options);
  return make("li", { "data-key": project }, make("span", { class: "grow" }, project), select);
}

function problem({ speak, alert }) {
  if (speak && !localVoices().length) return "This browser has no local voice. Install one in the system's speech settings.";
  if (alert && window.Notification?.permission === "denied") return "The browser blocks this page's notifications, so there is only the beep.";
  return status.problem;
}

function show() {
  const [settings, waiting] = [stored(), queue()];
  const fill = (id, rows) => redraw(element(id), rows.map((row) => row.outerHTML).join(""));
  for (const name of ["speak", "alert"]) control(name).checked = settings[name];
  for (const name of ["paused", "muted"]) control(name).ariaPressed = settings[name];
  control("skip").disabled = !waiting.length;
  const word = settings.muted ? "muted" : settings.paused ? "paused" : waiting.length || "on";
  element("voice-button").firstElementChild.textContent = settings.speak || settings.alert ? word : "";
  Object.assign(element("voice-problem"), { textContent: problem(settings), hidden: !problem(settings) });
  fill("voice-queue", waiting.length ? waiting.map(queueRow) : [make("li", { class: "empty" }, "Nothing to say.")]);
  // A system can have thousands of voices, so they are listed only while they can be seen.
  const listed = settings.speak && localVoices().length && element("voice").matches(":popover-open");
  const projects = new Set([...status.news.map((item) => item.project), ...new Map(settings.voices).keys()]);
  fill("voice-projects", listed ? [...projects].sort().map(projectRow) : []);
}

function onClick({ target: { name, value } }) {
  if (name === "paused" || name === "muted") store({ [name]: !stored()[name] });
  else if (name === "skip") mark("heard", queue().slice(0, 1));
  else if (name === "remove") mark("heard", [{ key: value }]);
}

function onInput({ target }) {
  if (target.matches("select")) return store({ voices: [...new Map(stored().voices).set(target.dataset.project, target.value)] });
  store({ [target.name]: target.checked });
  if (target.name === "alert" && target.checked) window.Notification?.requestPermission().then(show);
  listen();
}

await ready;
const panel = await call("GET", "/fragments/voice").catch(() => "");
if (panel) {
  element("show-keys").insertAdjacentHTML("beforebegin", panel);
  Object.assign(element("voice"), { onclick: onClick, onchange: onInput, ontoggle: show });
  events.addEventListener("change", show);
  onChange(listen);
  setInterval(listen, RECHECK_MS);
  listen();
}
