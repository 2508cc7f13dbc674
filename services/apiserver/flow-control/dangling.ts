import { findCondition, withCondition } from '#api/conditions';
import { FlowSchema, PriorityLevelConfiguration } from '#api/kinds';
import type { Condition } from '#api/types';
import { unlessRefused } from '#client/client';
import { messageOf } from '#process/errors';
import type { Apiserver } from '../apiserver.ts';

/** Keeps each FlowSchema's Dangling condition true to whether its priority level exists. */
export function reportDanglingSchemas({ storage, client, clock, log }: Apiserver): void {
  const schemas = storage.mirror(FlowSchema);
  const levels = storage.mirror(PriorityLevelConfiguration);

  function report(schema: FlowSchema): void {
    const { name } = schema.spec.priorityLevelConfiguration;
    const before = schema.status.conditions as Condition[] | undefined;
    const condition = levels.get(name)
      ? { type: 'Dangling', status: 'False', reason: 'Found', message: `The priority level "${name}" exists` }
      : { type: 'Dangling', status: 'True', reason: 'NotFound', message: `There is no priority level "${name}"` };
    if (findCondition(before, 'Dangling')?.message === condition.message) return;
    const conditions = withCondition(before, condition, clock.nowMs());
    // After a conflict the newer version comes by here again.
    unlessRefused(client.updateStatus(FlowSchema, schema, { conditions }), 'Conflict', 'NotFound').catch(
      (error: unknown) => log.warn(`cannot update the FlowSchema ${schema.metadata.name}: ${messageOf(error)}`),
    );
  }

  // Listeners run in the middle of applying a revision, which is no time to begin a write.
  let isDue = false;
  function reportSoon(): void {
    if (isDue) return;
    isDue = true;
    clock.after(0, () => {
      isDue = false;
      schemas.list().forEach(report);
    });
  }
  schemas.onChange(reportSoon);
  levels.onChange(reportSoon);
}
