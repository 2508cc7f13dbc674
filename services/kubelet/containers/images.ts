import type { Pod } from '#api/types';
import { type Backoff, backoffMs } from '#process/backoff';
import { messageOf } from '#process/errors';
import type { NodeContext } from '../context.ts';
import { fieldPathOf, type Member } from '../pods/members.ts';
import type { ReferencedObjects } from '../pods/referenced-objects.ts';
import { failingAs, StepError } from '../pods/setback.ts';
import type { Image } from '../runtime/runtime.ts';
import { loginsFor } from './registry-logins.ts';

const PULL_BACKOFF: Backoff = { firstMs: 10_000, maxMs: 300_000 };
/** How long the status shows ErrImagePull before it turns to ImagePullBackOff. */
const PULL_ERROR_SHOWN_MS = 2000;

interface PullFailure {
  readonly count: number;
  readonly message: string;
  readonly nextPullAtMs: number;
}

/** Gets one pod's images as its pull policies say. */
export class PodImages {
  readonly #context: NodeContext;
  readonly #objects: ReferencedObjects;
  readonly #failures = new Map<string, PullFailure>();

  constructor(context: NodeContext, objects: ReferencedObjects) {
    this.#context = context;
    this.#objects = objects;
  }

  async ensure(pod: Pod, member: Member, signal: AbortSignal): Promise<Image> {
    const { machine, events, clock } = this.#context;
    const { image: name = '', imagePullPolicy } = member.container;
    const report = (reason: string, message: string): void => events.normal(pod, reason, message, fieldPathOf(member));
    const present = await failingAs('ImageInspectError', () => machine.runtime.findImage(name));
    if (present && imagePullPolicy !== 'Always') {
      report('Pulled', `Container image "${name}" already present on machine`);
      return present;
    }
    if (imagePullPolicy === 'Never') {
      throw new StepError('ErrImageNeverPull', `Container image "${name}" is not present with pull policy of Never`);
    }
    const failure = this.#failures.get(name);
    if (failure && clock.nowMs() < failure.nextPullAtMs) {
      throw new StepError(
        'ImagePullBackOff',
        `Back-off pulling image "${name}": ${failure.message}`,
        failure.nextPullAtMs,
      );
    }
    report('Pulling', `Pulling image "${name}"`);
    const beganAtMs = clock.monotonicMs();
    const known = [present, ...(await machine.runtime.listImages())];
    const image = await this.#pull(pod, name, signal).catch((error: unknown) => this.#fail(name, error));
    this.#failures.delete(name);
    if (!known.some((other) => other?.id === image.id)) await this.#context.onImagePulled(image);
    report('Pulled', `Successfully pulled image "${name}" in ${Math.round(clock.monotonicMs() - beganAtMs)}ms`);
    return image;
  }

  #fail(name: string, error: unknown): never {
    const nowMs = this.#context.clock.nowMs();
    const count = (this.#failures.get(name)?.count ?? 0) + 1;
    const message = messageOf(error);
    this.#failures.set(name, { count, message, nextPullAtMs: nowMs + backoffMs(PULL_BACKOFF, count) });
    const reason = message.includes('invalid reference format') ? 'InvalidImageName' : 'ErrImagePull';
    throw new StepError(reason, `Failed to pull image "${name}": ${message}`, nowMs + PULL_ERROR_SHOWN_MS);
  }

  /** Tries each login that applies, or none if none does. */
  async #pull(pod: Pod, name: string, signal: AbortSignal): Promise<Image> {
    const { runtime } = this.#context.machine;
    const references = (pod.spec.imagePullSecrets ?? []).filter((reference) => reference.name);
    const secrets = await Promise.all(references.map((secret) => this.#objects.entries('secret', secret.name, true)));
    const logins = loginsFor(name, secrets);
    let lastError: unknown;
    for (const login of logins.length > 0 ? logins : [undefined]) {
      try {
        const image = await runtime.findImage(await runtime.pullImage(name, login, signal));
        if (image) return image;
        lastError = new Error('it was removed as soon as it was pulled');
      } catch (error) {
        lastError = error;
      }
    }
    throw lastError;
  }
}
