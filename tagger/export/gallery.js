const tiles = [...document.querySelectorAll("main > figure")];
const view = document.querySelector("dialog");
const frame = view.querySelector(".frame");
const [picture, player, people] = frame.children;
const about = view.querySelector(".about");
const navigation = document.querySelector("nav");
let current;

// The counts are known only after the last tile is written. The keyboard should reach them first.
document.querySelector("main").before(navigation);

const hasKeyword = ({ dataset }, keyword) => dataset.tags.split("|").includes(keyword);
const chosen = () => [...navigation.children].find(({ value }) => `#${encodeURIComponent(value)}` === location.hash) ?? navigation.children[0];
const covers = new Map(tiles.map((tile) => [tile, tile.querySelector("img").getAttribute("src")]));

/** The segment whose frame stands for a video under the chosen filter. */
const posterIn = (details) => [...details.querySelectorAll("button")].find((it) => chosen().value && hasKeyword(it, chosen().value));

function filter() {
  const { value } = chosen();
  for (const button of navigation.children) button.setAttribute("aria-pressed", button.value === value);
  for (const tile of tiles) {
    tile.hidden = value !== "" && !hasKeyword(tile, value);
    const cover = tile.querySelector("img");
    const address = posterIn(tile.querySelector("template").content)?.querySelector("img").getAttribute("src") || covers.get(tile);
    if (address !== cover.getAttribute("src")) cover.src = address;
  }
}

navigation.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button || button === chosen()) return;
  history.pushState(null, "", `#${encodeURIComponent(button.value)}`);
  filter();
});

/** A video waits behind its still, and plays from the second `at`. */
function showFrame(address, boxes, at = "0") {
  picture.src = player.poster = address;
  player.hidden = !current.dataset.video || at === "";
  if (player.hidden) player.removeAttribute("src");
  else player.src = current.dataset.video;
  player.load();
  player.onplay = () => {
    player.onplay = null;
    player.currentTime ||= Number(at);
    people.replaceChildren();
  };
  people.replaceChildren(...boxes.cloneNode(true).children);
  spreadLabels(people);
}

function show(tile) {
  current = tile;
  const link = tile.querySelector("a").getAttribute("href");
  const large = link === "#" ? covers.get(tile) : link;
  about.replaceChildren(tile.querySelector("template").content.cloneNode(true));
  frame.style.cssText = tile.style.cssText;
  picture.alt = tile.querySelector("img").alt;
  for (const button of about.querySelectorAll("button")) {
    const still = button.querySelector("img");
    const isCover = !still.getAttribute("src");
    const address = isCover ? large : button.dataset.large || still.src;
    if (isCover) still.src = covers.get(tile);
    button.onclick = () => showFrame(address, button.querySelector("template").content, button.dataset.at);
  }
  if (!view.open) view.showModal();
  const boxes = about.removeChild(about.firstChild);
  const poster = posterIn(about);
  if (poster) poster.click();
  else showFrame(large, boxes);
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
function followHistory() {
  if (chosen().getAttribute("aria-pressed") !== "true") filter();
  if (history.state) show(tiles[history.state.tile]);
  else view.close();
}
addEventListener("popstate", followHistory);
view.addEventListener("close", () => history.state && !view.open && history.back());
view.addEventListener("close", () => player.pause());
followHistory();
new ResizeObserver(() => spreadLabels(people)).observe(people);
document.addEventListener("keydown", ({ key, target }) => {
  if (target === player) return;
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
