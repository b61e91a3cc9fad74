const tiles = [...document.querySelectorAll("main > figure")];
const view = document.querySelector("dialog");
const frame = view.querySelector(".frame");
const [picture, people] = frame.children;
const about = view.querySelector(".about");
const navigation = document.querySelector("nav");
let current;

// The counts are known only after the last tile is written. The keyboard should reach them first.
document.querySelector("main").before(navigation);

navigation.addEventListener("click", ({ target }) => {
  const chosen = target.closest("button");
  if (!chosen) return;
  for (const button of navigation.children) button.setAttribute("aria-pressed", button === chosen);
  for (const tile of tiles) {
    tile.hidden = chosen.value !== "" && !tile.dataset.tags.split("|").includes(chosen.value);
  }
});

function show(tile) {
  current = tile;
  const cover = tile.querySelector("img");
  const large = tile.querySelector("a").getAttribute("href");
  about.replaceChildren(tile.querySelector("template").content.cloneNode(true));
  people.replaceChildren(...about.firstChild.children);
  frame.style.cssText = tile.style.cssText;
  picture.src = large === "#" ? cover.src : large;
  picture.alt = cover.alt;
  for (const button of about.querySelectorAll("button")) {
    const still = button.querySelector("img");
    const isCover = !still.getAttribute("src");
    const address = isCover ? picture.src : button.dataset.large || still.src;
    if (isCover) still.src = cover.src;
    button.onclick = () => {
      picture.src = address;
      people.replaceChildren(button.querySelector("template").content.cloneNode(true));
    };
  }
  if (!view.open) view.showModal();
  history.replaceState({ tile: tiles.indexOf(tile) }, "");
}

function step(by) {
  const visible = tiles.filter((tile) => !tile.hidden);
  show(visible.at((visible.indexOf(current) + by) % visible.length));
}

document.querySelector("main").addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  // The open picture has an entry in the history, so that Back closes it.
  history.pushState(null, "");
  show(link.parentElement);
});
const followHistory = () => (history.state ? show(tiles[history.state.tile]) : view.close());
addEventListener("popstate", followHistory);
view.addEventListener("close", () => history.state && !view.open && history.back());
followHistory();
document.addEventListener("keydown", ({ key }) => {
  if (view.open && key === "ArrowLeft") step(-1);
  if (view.open && key === "ArrowRight") step(1);
});
view.querySelector("#previous").onclick = () => step(-1);
view.querySelector("#next").onclick = () => step(1);
view.querySelector("#close").onclick = () => view.close();
view.querySelector("#boxes").onclick = ({ target }) => {
  people.hidden = !people.hidden;
  target.setAttribute("aria-pressed", !people.hidden);
};
