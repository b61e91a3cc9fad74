// The browser's history, and the scroll position of each visit to a view.

import { update } from "./store.js";
import { useLayoutEffect, useMemo } from "./vendor/hooks.js";

/** Where the masthead ends, with the notice of offline drives that sticks to it. */
export const topOfSight = () => document.querySelector(".offline").getBoundingClientRect().bottom;

/** Names the history entry of a view. Entries for a shot opened over it have the same name. */
export function currentVisit() {
  if (!history.state?.visit) history.replaceState({ visit: crypto.randomUUID() }, "");
  return history.state.visit;
}

export function navigate(address, state = null) {
  history.pushState(state, "", address);
  update();
}

export function replaceAddress(address) {
  history.replaceState(history.state, "", address);
  update();
}

/** Of the elements marked with `data-id`, the first that is not scrolled away. */
export function firstInSight() {
  const marked = document.querySelectorAll("[data-id]");
  const top = topOfSight();
  let [low, high] = [0, marked.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (marked[middle].getBoundingClientRect().top >= top) high = middle;
    else low = middle + 1;
  }
  return marked[low];
}

export const elementOf = (id) => document.querySelector(`[data-id="${CSS.escape(id)}"]`);

function measurePlace() {
  const anchor = firstInSight();
  return { y: scrollY, width: innerWidth, id: anchor?.dataset.id, top: anchor?.getBoundingClientRect().top };
}

export const savedPlace = () => JSON.parse(sessionStorage.getItem(currentVisit())) ?? { y: 0 };

/** Gives the place as it is afterwards, with the same anchor if that is still there. */
function returnTo(place) {
  const anchor = place.y > 0 && place.id && elementOf(place.id);
  const by = anchor ? anchor.getBoundingClientRect().top - place.top : place.y - scrollY;
  if (Math.abs(by) >= 1) scrollBy(0, by);
  return anchor ? { ...place, y: scrollY, width: innerWidth } : measurePlace();
}

/** A tile stays the anchor until the user scrolls, so that turning a phone and turning it back is exact. */
const updated = (place) => (place.width !== innerWidth || place.y === scrollY ? place : measurePlace());

/** Returns to the saved place once there is `content`, and stays there when that or the window's width changes. */
export function usePlace(content) {
  const view = useMemo(() => ({ visit: currentVisit(), place: savedPlace(), drawn: false }), []);
  // Measured before the new content is drawn.
  useMemo(() => view.drawn && (view.place = updated(view.place)), [content]);
  useLayoutEffect(() => {
    if (!content) return;
    Object.assign(view, { place: returnTo(view.place), drawn: true });
    const follow = () => {
      view.place = view.place.width === innerWidth ? updated(view.place) : returnTo(view.place);
      sessionStorage.setItem(view.visit, JSON.stringify({ ...view.place, size: document.querySelectorAll("[data-id]").length }));
    };
    const listening = new AbortController();
    for (const event of ["scroll", "resize"]) addEventListener(event, follow, { signal: listening.signal });
    return () => listening.abort();
  }, [content]);
}
