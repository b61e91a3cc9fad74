// Keeps the labels over a picture apart. Galleries hold this script, and the browse page imports it.

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** Moves each label to the nearest row of `layer` in which it covers no earlier one. */
export function spreadLabels(layer, labels = layer.querySelectorAll("span")) {
  const frame = layer.getBoundingClientRect();
  const taken = [];
  for (const label of labels) label.style.translate = "";
  for (const [label, own] of [...labels].map((label) => [label, label.getBoundingClientRect()])) {
    if (!own.height) continue;
    const left = Math.max(Math.min(own.left, frame.right - own.width), frame.left);
    const top = Math.max(Math.min(own.top, frame.bottom - own.height), frame.top);
    const tops = [top, ...taken.flatMap((other) => [other.bottom + 1, other.top - own.height - 1])];
    const places = tops.sort((a, b) => Math.abs(a - top) - Math.abs(b - top)).map((y) => new DOMRect(left, y, own.width, own.height));
    const isFree = (place) => place.top >= frame.top && place.bottom <= frame.bottom + 1 && !taken.some((other) => overlap(place, other));
    const place = places.find(isFree) ?? places[0];
    label.style.translate = `${place.left - own.left}px ${place.top - own.top}px`;
    taken.push(place);
  }
}

