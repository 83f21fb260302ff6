const sections = document.querySelectorAll("main > section");
const links = document.querySelectorAll("nav a, .fork a");
const tree = document.querySelector("nav > details");
const narrow = matchMedia("(max-width: 56rem)");
let path = new Set();

// Shows `last`, and each branch above it as far as the fork.
function showBranch(last) {
  path = new Set();
  for (const cut of document.querySelectorAll(".cut")) cut.classList.remove("cut");
  for (let section = last, fork; section; section = fork?.closest("section")) {
    path.add(section.id);
    for (const entry of section.querySelectorAll("article")) {
      path.add(entry.id);
      if (entry === fork) break;
    }
    fork = document.getElementById(section.dataset.from);
    fork?.classList.add("cut");
    fork?.parentElement.classList.add("cut");
  }
  for (const section of sections) section.hidden = !path.has(section.id);
  for (const link of links) {
    const id = link.getAttribute("href").slice(1);
    link.classList.toggle("off", id.startsWith("b") ? id !== last.id : !path.has(id));
  }
}

function follow(hash) {
  const target = document.getElementById(hash.slice(1));
  const section = target?.closest("section");
  if (!section) showBranch(sections[0]);
  else if (target === section || !path.has(target.id)) showBranch(section);
  if (narrow.matches) tree.open = false;
  target?.scrollIntoView();
}

addEventListener("hashchange", () => follow(location.hash));
// Choosing the same entry again changes no hash, and should still close the tree on a narrow screen.
tree.addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && follow(location.hash));
narrow.onchange = () => (tree.open = !narrow.matches);
follow(location.hash);
