import { UserError } from '#process/errors';
import type { Fault } from '#rpc/lab-verbs';

const isText = (value: unknown): value is string => typeof value === 'string';

function fieldsOf(text: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    throw new UserError('a fault is a JSON object, such as {"action": "kill", "target": "node-2"}');
  }
}

/** Builds the fault anew from the fields that it knows, so that nothing else reaches the supervisor. */
export function parseFault(text: string): Fault {
  const { action, target, peers = [], oneWay = false, percent } = fieldsOf(text);
  if (action === 'heal' && target === undefined) return { action };
  if (!isText(target)) throw new UserError('a fault needs a target: a host, or HOST/PROCESS');
  switch (action) {
    case 'kill':
    case 'start':
    case 'pause':
    case 'resume':
    case 'heal':
      return { action, target };
    case 'partition':
      if (Array.isArray(peers) && peers.every(isText) && typeof oneWay === 'boolean')
        return { action, target, peers, oneWay };
      throw new UserError('a partition takes peers, a list of hosts, and oneWay, true or false');
    case 'loss':
      if (typeof percent === 'number' && percent >= 0 && percent <= 100) return { action, target, percent };
      throw new UserError('loss takes a percent from 0 to 100');
    default:
      throw new UserError('the action is one of kill, start, pause, resume, partition, loss and heal');
  }
}
