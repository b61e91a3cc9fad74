// Names, numbers and dates as people read them.

export const spoken = (name) => name.replaceAll("_", " ");
export const titled = (name) => spoken(name).replace(/^./u, (first) => first.toUpperCase());
export const percent = (score) => `${Math.round(score * 100)}%`;
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export function clock(seconds) {
  const whole = Math.floor(seconds);
  const two = (number) => String(number).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`}:${two(whole % 60)}`;
}

// A date is the camera's clock with no zone. Reading and writing it as UTC leaves it unshifted.
function dates(options) {
  const format = new Intl.DateTimeFormat(undefined, { ...options, timeZone: "UTC" });
  return (taken) => format.format(new Date(`${taken}Z`));
}

const DATES = {
  year: dates({ year: "numeric" }),
  month: dates({ month: "long", year: "numeric" }),
  day: dates({ dateStyle: "medium" }),
  minute: dates({ dateStyle: "medium", timeStyle: "short" }),
};

/** No more of the date than is known. */
export const moment = ({ taken, taken_precision }) => (DATES[taken_precision] ?? DATES.minute)(taken);
export const month = ({ taken, taken_precision }) => DATES[taken_precision === "year" ? "year" : "month"](taken);
