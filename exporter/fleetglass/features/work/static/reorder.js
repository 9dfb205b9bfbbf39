// Reorder the backlog by button, by key or by dragging.

import { toast } from "./actions.js";
import { bindKey } from "./keys.js";
import { refresh } from "./live.js";
import { call } from "./session.js";

const ranked = () => [...document.querySelectorAll("[data-ranked]")];
const rowOf = (node) => node.closest?.("[data-ranked]");
let dragged;

async function place(row, other) {
  if (!row || !other || row === other) return;
  const focused = document.activeElement;
  // Moved at once, so that a second press starts from the new order.
  if (ranked().indexOf(other) < ranked().indexOf(row)) other.before(row);
  else other.after(row);
  focused.focus();
  await call("POST", "/api/backlog/reorder", { ids: ranked().map((each) => each.dataset.key) }).catch(
    (error) => (toast(error.message, true), refresh()),
  );
}

const move = (row, step) => place(row, ranked()[ranked().indexOf(row) + step]);

bindKey("J", "Move the item down", () => move(rowOf(document.activeElement), 1));
bindKey("K", "Move the item up", () => move(rowOf(document.activeElement), -1));
document.addEventListener("click", ({ target }) => {
  if (target.dataset.move) move(rowOf(target), Number(target.dataset.move));
});
document.addEventListener("dragstart", ({ target }) => (dragged = rowOf(target)));
document.addEventListener("dragend", () => (dragged = undefined));
document.addEventListener("dragover", (event) => dragged && rowOf(event.target) && event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!dragged) return;
  event.preventDefault();
  place(dragged, rowOf(event.target));
});
