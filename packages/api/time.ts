let latest = { second: NaN, text: '' };

/** A Time: RFC 3339 in whole seconds. Every write asks for the current one, so the latest is remembered. */
export function toTime(ms: number): string {
  const second = Math.floor(ms / 1000);
  if (second !== latest.second) latest = { second, text: `${new Date(ms).toISOString().slice(0, 19)}Z` };
  return latest.text;
}

/** A MicroTime, which Go reads only with exactly six digits. */
export const toMicroTime = (ms: number): string => `${new Date(ms).toISOString().slice(0, 23)}000Z`;
