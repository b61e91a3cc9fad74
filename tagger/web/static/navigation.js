// The browser's history, and the scroll position of each visit to a view.

import { update } from "./store.js";
import { useLayoutEffect, useMemo } from "./vendor/hooks.js";

export const MASTHEAD_HEIGHT = 56;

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
  let [low, high] = [0, marked.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (marked[middle].getBoundingClientRect().top >= MASTHEAD_HEIGHT) high = middle;
    else low = middle + 1;
  }
  return marked[low];
}

export const elementOf = (id) => document.querySelector(`[data-id="${CSS.escape(id)}"]`);

function measurePlace() {
  const anchor = firstInSight();
  return { y: scrollY, id: anchor?.dataset.id, top: anchor?.getBoundingClientRect().top, size: document.querySelectorAll("[data-id]").length };
}

export const savedPlace = () => JSON.parse(sessionStorage.getItem(currentVisit())) ?? { y: 0 };

/** Returns to the saved place once there is `content`, and stays there when the content changes. */
export function usePlace(content) {
  const view = useMemo(() => ({ visit: currentVisit(), drawn: false }), []);
  const place = useMemo(() => (view.drawn ? measurePlace() : savedPlace()), [content]);
  useLayoutEffect(() => {
    if (!content) return;
    const anchor = place.y > 0 && place.id && elementOf(place.id);
    const by = anchor ? anchor.getBoundingClientRect().top - place.top : place.y - scrollY;
    if (Math.abs(by) >= 1) scrollBy(0, by);
    view.drawn = true;
    const save = () => sessionStorage.setItem(view.visit, JSON.stringify(measurePlace()));
    addEventListener("scroll", save);
    return () => removeEventListener("scroll", save);
  }, [content]);
}
