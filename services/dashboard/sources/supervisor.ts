import { connect } from 'node:net';
import { json } from 'node:stream/consumers';
import { UserError } from '#process/errors';
import type { Answer, DashboardVerbs } from '#rpc/lab-verbs';

export function supervisorAt(socketPath: string): DashboardVerbs {
  async function ask<T>(verb: keyof DashboardVerbs, request: object): Promise<T> {
    const answer = (await json(connect(socketPath).end(JSON.stringify({ verb, request })))) as Answer;
    if ('error' in answer) throw new UserError(answer.error);
    return answer.result as T;
  }
  return { state: (request) => ask('state', request), chaos: (fault) => ask('chaos', fault) };
}
