import type { Check, RequestResult, Scenario } from './scenario.ts';

export const seconds = (durationMs: number): string => `${Number((durationMs / 1000).toFixed(2))} s`;

/** From a failed request to the next that succeeded, or to the end. `requests` are in the order sent. */
export function longestOutageMs(requests: readonly RequestResult[], endMs: number): number {
  let longestMs = 0;
  let failingSinceMs: number | undefined;
  for (const { atMs, error } of [...requests, { atMs: endMs, error: undefined }]) {
    if (error !== undefined) failingSinceMs ??= atMs;
    else {
      longestMs = Math.max(longestMs, atMs - (failingSinceMs ?? atMs));
      failingSinceMs = undefined;
    }
  }
  return longestMs;
}

/** With no requests there is no evidence, and that is not a pass. */
export function judgeTraffic(
  { maxErrorPercent, maxOutageMs }: Pick<Scenario, 'maxErrorPercent' | 'maxOutageMs'>,
  name: string,
  requests: readonly RequestResult[],
  endMs: number,
): Check[] {
  const checks: Check[] = [];
  if (maxErrorPercent !== undefined) {
    const failures = requests.filter(({ error }) => error !== undefined);
    checks.push({
      name: `at most ${maxErrorPercent}% of the requests to ${name} fail`,
      passed: requests.length > 0 && failures.length * 100 <= maxErrorPercent * requests.length,
      found: `${failures.length} of ${requests.length} failed${failures[0] ? `, the first with "${failures[0].error}"` : ''}`,
    });
  }
  if (maxOutageMs !== undefined) {
    const outageMs = longestOutageMs(requests, endMs);
    checks.push({
      name: `no outage of ${name} is longer than ${seconds(maxOutageMs)}`,
      passed: requests.length > 0 && outageMs <= maxOutageMs,
      found: `the longest was ${seconds(outageMs)}`,
    });
  }
  return checks;
}
