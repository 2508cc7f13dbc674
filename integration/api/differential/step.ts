import type { Send } from './pair.ts';

export interface Step {
  readonly title: string;
  readonly ask: (send: Send) => ReturnType<Send>;
}

export const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};

export function step(method: string, path: string, body?: object, type = 'application/json'): Step {
  const headers = { 'user-agent': 'test', 'content-type': type };
  return { title: `${method} ${path} ${JSON.stringify(body) ?? ''}`, ask: (send) => send(method, path, body, headers) };
}

export const table = (path: string): Step => ({
  title: `table of ${path}`,
  ask: (send) =>
    send('GET', `${path}?includeObject=None`, undefined, { accept: 'application/json;as=Table;v=v1;g=meta.k8s.io' }),
});
