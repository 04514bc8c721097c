// Keeps the page up to date. The server renders each part as HTML, in which users' text is already escaped.

const INTERVAL = 1000; // milliseconds

// Makes a node's children like those of `fresh`. What is unchanged stays, with its scrolling and selection.
function morph(node, fresh) {
  const children = [...fresh.childNodes];
  for (const [place, child] of children.entries()) {
    const old = node.childNodes[place];
    if (!old) node.append(child);
    else if (!old.cloneNode().isEqualNode(child.cloneNode())) old.replaceWith(child);
    else if (!old.matches?.("section:has(details[open])")) morph(old, child);
  }
  while (node.childNodes.length > children.length) node.lastChild.remove();
}

async function refresh(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(name, { cause: response.status });
  const fresh = document.createElement("template");
  fresh.innerHTML = await response.text();
  morph(document.getElementById(name), fresh.content);
}

async function refreshStatus() {
  try {
    await refresh("status");
    const [state, progress] = document.querySelectorAll(".tiles strong");
    const words = [state, progress].filter(Boolean).map((figure) => figure.textContent);
    document.title = `${words.join(", ")}: ${document.querySelector("h1").textContent}`;
    document.body.className = "";
  } catch (error) {
    // Each start of evotune watch has an address of its own, and refuses any other.
    document.title = "No connection";
    document.body.className = error.cause === 403 ? "replaced" : "lost";
  }
}

// Nobody sees the figures of a hidden tab, so they are not drawn. Its title still shows the progress.
async function refreshFigures() {
  if (!document.hidden) await refresh("figures").catch(() => {});
}

async function repeat(action) {
  await action();
  setTimeout(repeat, INTERVAL, action);
}

repeat(refreshStatus).then(() => repeat(refreshFigures));
