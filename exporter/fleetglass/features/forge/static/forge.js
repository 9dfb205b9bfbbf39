// A new agent's wizard runs in the console.

document.addEventListener("done", ({ detail }) => {
  if (detail.terminal) location.assign("/console");
});
