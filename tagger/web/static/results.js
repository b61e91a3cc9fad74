// The shots that match the filters: loaded as the user scrolls, and kept up with the catalog.

import { get, post } from "./api.js";
import { firstInSight, savedPlace } from "./navigation.js";
import { useLive } from "./store.js";
import { useCallback } from "./vendor/hooks.js";

/**
 * A verdict changes scores, and nothing may move under the pointer for that. So shots on show keep
 * their order, new ones slip in between, and those to be kept stay on, marked `absent`. While
 * files are being moved, a shot that is not there may only be on its way.
 */
function merged(shown, { shots: fresh, moving }, isKept) {
  const now = new Map(fresh.map((shot) => [shot.id, shot]));
  const staying = shown.filter((shot) => (now.has(shot.id) ? now.get(shot.id).taken === shot.taken : moving || isKept(shot)));
  const arrivals = new Map([null, ...staying.map(({ id }) => id)].map((id) => [id, []]));
  let previous = null;
  for (const shot of fresh) {
    if (arrivals.has(shot.id)) previous = shot.id;
    else arrivals.get(previous).push(shot);
  }
  return [...arrivals.get(null), ...staying.flatMap((shot) => [now.get(shot.id) ?? { ...shot, absent: shot.absent || isKept(shot) }, ...arrivals.get(shot.id)])];
}

/** A tile shows what the catalog says of its shot now, whoever has judged it. */
async function withStates(shots, wanted) {
  const absent = shots.filter(({ absent }) => absent).map(({ id }) => id);
  const states = absent.length ? await post("states", { shots: absent, wanted }) : {};
  return shots.map((shot) => (shot.absent ? { ...shot, ...states[shot.id], gone: !states[shot.id] } : shot));
}

/** The list always reaches as far as the open shot, or else the one at the top of the window. */
export function useResults(parameters, openId, isKept) {
  const { data, error, amend } = useLive("shots", async (shown) => {
    const { id, size } = shown ? { id: firstInSight()?.dataset.id, size: shown.size } : savedPlace();
    const fresh = await get("shots", [...parameters, ["size", size], ["through", openId || id]]);
    return { ...fresh, size: fresh.shots.length, shots: await withStates(merged(shown?.shots ?? [], fresh, isKept), fresh.wanted) };
  });
  const withNextPage = async (shown) => {
    const { shots, cursor } = await get("shots", [...parameters, ["cursor", shown.cursor]]);
    const known = new Set(shown.shots.map(({ id }) => id));
    return { ...shown, cursor, size: shown.size + shots.length, shots: [...shown.shots, ...shots.filter(({ id }) => !known.has(id))] };
  };
  const loadMore = useCallback(() => data.cursor && amend(withNextPage), [data]);
  return { data, error, loadMore, shots: data?.shots.filter((shot) => !shot.absent || isKept(shot)) };
}
