// One socket for each turn. Closing it aborts the turn.

import { onSubmit } from "./actions.js";
import { answer, byId, fields, make, say } from "./forge-parts.js";
import { refresh } from "./live.js";
import { socket } from "./session.js";

onSubmit("say", async (form) => {
  const said = fields(form);
  const { text: box, abort } = form.elements;
  const turn = await socket("/api/forge/chat");
  let failure = "The exporter hung up before the answer came.";
  let tool;
  const steps = {
    status: ({ text }) => (byId("progress").textContent = text),
    tool_start: ({ text }) => (tool = say(make("p", "tool", `${text} is running`))),
    tool_end: ({ text }) => ((tool ?? say(make("p", "tool"))).textContent = `${text} has ended`),
    reply: ({ html }) => (answer(html), (failure = null)),
    failure: ({ text }) => (failure = text),
  };
  turn.onmessage = ({ data }) => {
    const step = JSON.parse(data);
    steps[step.kind](step);
  };
  abort.onclick = () => ((failure &&= "Aborted."), turn.close());
  turn.send(JSON.stringify(said));
  say(make("p", "asked", said.text));
  box.value = "";
  abort.hidden = false;
  await new Promise((resolve) => (turn.onclose = resolve));
  abort.hidden = true;
  byId("progress").textContent = "";
  if (failure) {
    say(make("p", "callout failure", failure));
    box.value ||= said.text;
  }
  history.replaceState(null, "", `?${new URLSearchParams({ id: said.id, session: said.session })}`);
  refresh();
});
