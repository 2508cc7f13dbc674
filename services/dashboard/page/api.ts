import { useEffect, useState } from 'preact/hooks';

/** A reply that takes longer comes from a dashboard that is frozen. A fault may take as long as it needs. */
const READ_LIMIT_MS = 5000;

/** Moves the link's token out of the address bar, where a shared screen would show it. It lasts as long as the tab. */
export function keepToken(): void {
  if (location.hash.length <= 1) return;
  sessionStorage.setItem('token', location.hash.slice(1));
  history.replaceState(null, '', '/');
}

export async function call<T>(path: string, init: RequestInit): Promise<T> {
  const headers = { authorization: `Bearer ${sessionStorage.getItem('token')}` };
  const response = await fetch(path, { ...init, headers }).catch(() => {
    throw new Error('The dashboard does not answer. `pinnace status` shows whether the lab runs.');
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as T;
}

export const problemOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export interface Live<T> {
  /** The last that came, even while there is a problem. */
  readonly value?: T;
  readonly problem?: string;
}

/**
 * Asks again a pause after each answer, while the tab is in sight. The page samples the lab and is not told of each
 * change, so its cost is the same whether nothing happens or ten thousand pods start.
 */
export function useLive<T>(path: string, query: Record<string, string>, pauseMs: number): Live<T> {
  const [live, setLive] = useState<Live<T>>({});
  const url = `${path}?${new URLSearchParams(query).toString()}`;
  useEffect(() => {
    let isWanted = true;
    async function follow(): Promise<void> {
      while (isWanted) {
        const news = await call<T>(url, { signal: AbortSignal.timeout(READ_LIMIT_MS) }).then(
          (value) => ({ value, problem: undefined }),
          (error: unknown) => ({ problem: problemOf(error) }),
        );
        if (isWanted) setLive((before) => ({ ...before, ...news }));
        await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), pauseMs));
      }
    }
    void follow();
    return () => void (isWanted = false);
  }, [url, pauseMs]);
  return live;
}
