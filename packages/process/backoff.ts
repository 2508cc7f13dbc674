export interface Backoff {
  readonly firstMs: number;
  readonly maxMs: number;
}

/** The wait after `failures` failures in a row, counted from 1. It doubles each time. */
export function backoffMs({ firstMs, maxMs }: Backoff, failures: number): number {
  return Math.min(maxMs, firstMs * 2 ** (failures - 1));
}
