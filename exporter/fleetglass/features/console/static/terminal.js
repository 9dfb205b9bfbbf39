// One terminal's screen, and the socket that joins it to its program.

import { socket } from "./session.js";
import { FitAddon } from "./vendor/addon-fit.js";
import { Terminal } from "./vendor/xterm.js";

const [ENDED, TAKEN_OVER, REFUSED, SIGNED_OUT, GONE] = [4000, 4001, 4400, 4401, 4404];
const RETRY_MS = 1000;
// Well below the largest message that the server takes.
const PIECE_BYTES = 1 << 16;
// Well below what the server sends before it waits, so that an echo needs no answer.
const CONFIRM_BYTES = 1 << 14;
const SCROLLBACK_LINES = 5000;

export class Screen {
  #id;
  #report;
  #socket;
  #replaying = false;
  #disposed = false;

  // `report` hears "attached", "reconnecting", "elsewhere", "ended", or "refused" and why.
  constructor(element, id, report) {
    this.#id = id;
    this.#report = report;
    const { fontFamily, backgroundColor: background } = getComputedStyle(element);
    const xterm = new Terminal({ fontFamily, fontSize: 13, scrollback: SCROLLBACK_LINES, theme: { background } });
    const fit = new FitAddon();
    xterm.loadAddon(fit);
    xterm.open(element);
    fit.fit();
    xterm.onData((text) => this.#type(new TextEncoder().encode(text)));
    xterm.onBinary((text) => this.#type(Uint8Array.from(text, (each) => each.charCodeAt(0))));
    xterm.onResize(() => this.#sendSize());
    this.xterm = xterm;
    this.observer = new ResizeObserver(() => element.clientHeight && fit.fit());
    this.observer.observe(element);
  }

  async attach() {
    if (this.#disposed) return;
    const opened = await socket(`/api/terminals/socket?id=${this.#id}`).catch(() => null);
    if (!opened) return this.#closed({});
    this.#socket = opened;
    let [first, drawn] = [true, 0];
    opened.onmessage = ({ data }) => {
      if (first) return (first = false), this.#replay(new Uint8Array(data));
      this.xterm.write(new Uint8Array(data), () => {
        drawn += data.byteLength;
        if (drawn < CONFIRM_BYTES || opened.readyState !== WebSocket.OPEN) return;
        opened.send(JSON.stringify({ drawn }));
        drawn = 0;
      });
    };
    opened.onclose = (event) => opened === this.#socket && this.#closed(event);
    this.#sendSize();
  }

  dispose() {
    this.#disposed = true;
    this.#socket?.close();
    this.observer.disconnect();
    this.xterm.dispose();
  }

  // Old output may ask the terminal questions, whose answers would now be typed at a prompt.
  #replay(output) {
    this.#replaying = true;
    this.xterm.write("\x1bc");
    this.xterm.write(output.length ? output : "\0", () => {
      this.#replaying = false;
      if (this.#socket.readyState === WebSocket.OPEN) this.#report("attached");
    });
  }

  #closed({ code, reason }) {
    if (this.#disposed || code === SIGNED_OUT) return;
    if (code === TAKEN_OVER) return this.#report("elsewhere");
    if (code === ENDED || code === GONE) return this.#report("ended");
    this.#report(code === REFUSED ? "refused" : "reconnecting", reason);
    setTimeout(() => this.attach(), RETRY_MS);
  }

  #send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(message);
  }

  #sendSize() {
    this.#send(JSON.stringify({ size: [this.xterm.rows, this.xterm.cols] }));
  }

  #type(keys) {
    if (this.#replaying) return;
    for (let at = 0; at < keys.length; at += PIECE_BYTES) this.#send(keys.subarray(at, at + PIECE_BYTES));
  }
}
