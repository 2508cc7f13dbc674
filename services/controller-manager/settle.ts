/** Like `Promise.all`, but it fails only after all have ended. The runner can wait only for writes that it has seen end. */
export async function settleAll(writes: readonly Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(writes);
  await Promise.all(writes);
}
