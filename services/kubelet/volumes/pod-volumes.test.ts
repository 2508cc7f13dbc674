import { expect, onTestFinished, test, vi } from 'vitest';
import { unavailable } from '#api/errors';
import { systemClock } from '#process/clock';
import type { NodeContext } from '../context.ts';
import { podWith } from '../pods/test-views.ts';
import type { VolumeContent } from './content.ts';
import { PodVolumes, type PodVolumesOptions } from './pod-volumes.ts';

test('a token is replaced at 80% of its life, and stays in place while no apiserver gives a new one', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const written: string[] = [];
  let [minted, isApiUp] = [0, true];
  async function call() {
    if (!isApiUp) throw unavailable('down');
    return {
      value: {
        status: { token: `token-${++minted}`, expirationTimestamp: new Date(Date.now() + 600_000).toISOString() },
      },
    };
  }
  async function mountVolume(_pod: unknown, _name: string, content: VolumeContent) {
    if (content.type === 'files') written.push(String(content.files[0]?.data));
  }
  const machine = { facts: { diskBytes: 0 }, disk: { mountVolume } };
  const context = { clock: systemClock, client: { call }, node: { maxPods: 1 }, machine } as unknown as NodeContext;
  const pod = podWith({
    volumes: [{ name: 'api', projected: { sources: [{ serviceAccountToken: { path: 'token' } }] } }],
  });
  await new PodVolumes({ context, currentPod: () => pod } as PodVolumesOptions).mount();

  await vi.advanceTimersByTimeAsync(479_000);
  expect(written).toEqual(['token-1']);
  await vi.advanceTimersByTimeAsync(2000);
  expect(written).toEqual(['token-1', 'token-2']);
  isApiUp = false;
  await vi.advanceTimersByTimeAsync(500_000);
  expect(written).toHaveLength(2);
  isApiUp = true;
  await vi.advanceTimersByTimeAsync(31_000);
  expect(written.at(-1)).toBe('token-3');
});
