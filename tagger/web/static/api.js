// Every address is relative, so each carries the token that leads the page's own path.

async function request(address, options) {
  const response = await fetch(address, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("No answer. Is `tagger browse` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const get = (name, parameters = {}, signal) =>
  request(`api/${name}?${new URLSearchParams(parameters)}`, { signal });

export const post = (name, body) =>
  request(`api/${name}`, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** `stamp` names the picture's content, so an edited photo is not served from the browser's cache. */
export const pictureAddress = ({ id, stamp, poster }, size, time = poster) =>
  `files/${id}/${size}?v=${stamp}${time == null ? "" : `&time=${time}`}`;

export function navigate(address) {
  history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

export const photosAddress = (parameters) => `photos?${new URLSearchParams(parameters)}`.replace(/\?$/, "");
