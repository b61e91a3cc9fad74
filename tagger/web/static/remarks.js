// What a search has left out, or may have misread, with the way to it.

import { photosAddress } from "./api.js";
import { withLine } from "./filters.js";
import { counted } from "./format.js";
import { navigate } from "./navigation.js";
import { h } from "./vendor/preact.js";

/** The heading's count, with the shots that no filter can reach. */
export function total({ count, undated, unplaced }) {
  const lacking = [undated && `${undated.toLocaleString()} with no date`, unplaced && `${unplaced.toLocaleString()} with no position`].filter(Boolean);
  return counted(count, "shot") + (lacking.length ? `, leaving out ${lacking.join(" and ")}` : "");
}

export function Remarks({ parameters, count, close, closeScore, undecided, meant, unknown, namesakes }) {
  const remark = (text, label, edited) => h("p", {}, text, label && h("button", { onClick: () => navigate(photosAddress(edited)) }, label));
  const adding = (name, value) => [...[...parameters].filter(([other]) => other !== name), [name, value]];
  const remarks = [
    meant && remark("Did you mean", meant, withLine(parameters, meant)),
    !meant && count > 0 && unknown.length > 0 && remark(`Looked for in the picture, as no name or English word that tagger knows: ${unknown.join(", ")}`),
    ...namesakes.map((sentence) => remark(sentence)),
    close > 0 && remark(`${counted(close, count ? "more shot" : "shot")} ${close === 1 ? "comes" : "come"} close.`, "Show near misses", adding("min-score", closeScore)),
    undecided > 0 && remark(`In ${counted(undecided, "other shot")} it is unclear who does it.`, "Show undecided", adding("undecided", true)),
  ].filter(Boolean);
  return remarks.length > 0 && h("div", { class: "remarks", role: "status" }, remarks);
}
