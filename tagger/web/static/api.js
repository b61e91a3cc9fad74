// Requests and addresses. Each is relative, so it carries the token that leads the page's own path.

export const NO_ANSWER = "tagger is not answering. If it has stopped, start it again and open its new address.";

async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

/** Parameters are an object or a list of pairs. Those without a value are left out. */
export function addressOf(path, parameters = {}) {
  const pairs = Symbol.iterator in parameters ? [...parameters] : Object.entries(parameters);
  return `${path}?${new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""))}`.replace(/\?$/, "");
}

export const get = (name, parameters) => request(addressOf(`api/${name}`, parameters));

export const post = (name, body) =>
  request(`api/${name}`, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export const photosAddress = (parameters) => addressOf("photos", parameters);

/** A shot's id is the hash of its content: a move keeps it, and other pixels get another. */
export const pictureAddress = ({ id, poster }, size, time = poster) => addressOf(`media/${id}/${size}`, { time });
