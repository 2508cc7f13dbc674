import type { Command } from 'commander';
import { messageOf, UserError } from '#process/errors';
import { explain } from '#process/timeline/explain';
import type { TimelineRecord } from '#process/timeline/record';
import { ask } from '../supervisor/client.ts';
import { type Filter, objectMatcher, parseMomentMs, passes } from '../timeline/filter.ts';
import { type CommandDefinition, examples, folderOf, outputOption, table } from './command.ts';

interface TimelineOptions {
  readonly follow: boolean;
  readonly object?: string;
  readonly namespace?: string;
  readonly host?: string;
  readonly what?: string;
  readonly since?: string;
  readonly until?: string;
  readonly output: string;
}

/** It asks NATS alone, so it works while the control plane is down. */
async function* batches(command: Command, filter: Filter, follow: boolean): AsyncGenerator<TimelineRecord[]> {
  const access = await ask(folderOf(command), 'timelineAccess', {});
  const { readTimeline } = await import('#process/timeline/nats');
  let batch: TimelineRecord[] = [];
  try {
    for await (const { record, isLatest } of readTimeline(access, follow)) {
      if (passes(record, filter)) batch.push(record);
      if (!isLatest) continue;
      // Each process sends its records in batches of its own, so they arrive out of order.
      yield batch.sort((one, other) => one.atMs - other.atMs);
      batch = [];
    }
  } catch (error) {
    throw new UserError(`cannot read the timeline (${messageOf(error)}). \`pinnace status\` shows if lab/nats runs`);
  }
}

function clockTime(atMs: number): string {
  const date = new Date(atMs);
  return `${date.toTimeString().slice(0, 8)}.${String(date.getMilliseconds()).padStart(3, '0')}`;
}

/** Messages quote what users and pods wrote, which must not drive the terminal. */
const printable = (text: string): string => text.replaceAll(/\p{Cc}/gu, ' ');

const cells = ({ host, process, what, object, message }: TimelineRecord): string[] =>
  [`${host}/${process}`, what, object ? `${object}: ${message}` : message].map(printable);

export const timeline: CommandDefinition = (program, cli) => {
  const command = program
    .command('timeline')
    .description('what every process saw and decided, and the faults')
    .option('-f, --follow', 'go on printing as things happen', false)
    .option('--object <kind/name>', 'only what concerns this object')
    .option('-n, --namespace <name>', "the object's namespace (default: any)")
    .option('--host <name>', 'only what happened on or to this host')
    .option(
      '--what <words>',
      'only these kinds of record, such as fault,pod-bound (default: all but audit and traffic)',
    )
    .option('--since <time>', 'from this long ago, or from this date')
    .option('--until <time>', 'up to this long ago, or to this date')
    .addOption(outputOption())
    .addHelpText('after', examples('pinnace timeline --follow', 'pinnace timeline --host node-2 --since 5m'));

  command.action(async ({ follow, object, namespace, host, what, since, until, output }: TimelineOptions) => {
    const moment = (text?: string): number | undefined => (text ? parseMomentMs(text, cli.clock.nowMs()) : undefined);
    const isObject = object === undefined ? undefined : objectMatcher(object, namespace);
    const filter = { isObject, host, what: what?.split(','), sinceMs: moment(since), untilMs: moment(until) };
    for await (const batch of batches(command, filter, follow)) {
      for (const record of batch) {
        const [source = '', word = '', text] = cells(record);
        const line = `${clockTime(record.atMs)}  ${source.padEnd(28)}  ${word.padEnd(18)}  ${text}`;
        cli.print(output === 'json' ? JSON.stringify(record) : line);
      }
    }
  });
};

export const why: CommandDefinition = (program, cli) => {
  const command = program
    .command('why <kind/name>')
    .description('the chain of events behind an object, with its timings')
    .option('-n, --namespace <name>', "the object's namespace (default: the one in which it was last seen)")
    .addOption(outputOption())
    .addHelpText('after', examples('pinnace why pod/hello-6d4b75cb6d-x7k2p', 'pinnace why node/node-2'));

  command.action(async (text: string, { namespace, output }: TimelineOptions) => {
    const isObject = objectMatcher(text, namespace);
    let records: TimelineRecord[] = [];
    for await (const batch of batches(command, {}, false)) records = records.concat(batch);
    const object = records.flatMap((record) => [record.cause, record.object]).findLast(isObject);
    if (object === undefined) throw new UserError(`the timeline has nothing about ${text}`);
    const chain = explain(records, object);
    const startMs = chain[0]?.atMs ?? 0;
    const rows = chain.map((record) => [`+${((record.atMs - startMs) / 1000).toFixed(3)} s`, ...cells(record)]);
    cli.print(output === 'json' ? JSON.stringify(chain) : `${object}, from ${clockTime(startMs)}:\n${table(rows)}`);
  });
};
