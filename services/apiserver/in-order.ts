import type { MaybePromise } from './request.ts';

// Most plugins answer from memory. These let a chain of them run without a promise until one really has to wait.

export function andThen<T, R>(value: MaybePromise<T>, next: (value: T) => MaybePromise<R>): MaybePromise<R> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** Asks one item after the other, until one answers with something other than `undefined`. */
export function firstAnswer<T, R>(
  items: readonly T[],
  ask: (item: T) => MaybePromise<R | undefined>,
  from = 0,
): MaybePromise<R | undefined> {
  for (let index = from; index < items.length; index++) {
    const answer = ask(items[index] as T);
    if (answer instanceof Promise) return answer.then((late) => late ?? firstAnswer(items, ask, index + 1));
    if (answer !== undefined) return answer;
  }
  return undefined;
}

/** Looks in memory, and after a miss once more when memory is current: another apiserver may just have written it. */
export function findCurrent<T>(
  storage: { barrier(): Promise<unknown> },
  find: () => T | undefined,
): MaybePromise<T | undefined> {
  return find() ?? storage.barrier().then(find);
}
