import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { type Agent, get } from 'node:https';
import type { ConfigMap, Service, Status } from '#api/types';
import type { AdminApi, Reply } from '#lab/supervisor/admin-api';
import { sleep, systemClock } from '#process/clock';
import type { History, Operation, Outcome, Version, Watch } from './history.ts';

export const NAMESPACE = 'robustness';
export const CONFIG_MAPS = `/api/v1/namespaces/${NAMESPACE}/configmaps`;
export const SERVICES = `/api/v1/namespaces/${NAMESPACE}/services`;
const OURS = 'labelSelector=checked';
const REGISTERS = ['a', 'b'];
const OPERATION_PAUSE_MS = 20;
const CONTEST_PAUSE_MS = 500;
const MAX_CONTESTS = 1000;
/** Every watch moves to another apiserver after this long, which is also how it leaves one that is frozen. */
const WATCH_TURN_MS = 1000;

const versionOf = ({ metadata, data }: ConfigMap): Version => ({
  name: metadata.name,
  version: Number(metadata.resourceVersion),
  value: data?.['value'] ?? '',
});

function outcomeOf({ code, body }: Reply): Outcome {
  if (code === 200 || code === 201) return { kind: 'done', seen: versionOf(JSON.parse(body) as ConfigMap) };
  if (code === 0 || code >= 500) return { kind: 'unknown' };
  return { kind: code === 409 ? 'conflict' : 'refused' };
}

export async function listVersions(api: AdminApi): Promise<{ from: number; items: Version[] }> {
  const list = await api.read<{ metadata: { resourceVersion: string }; items: ConfigMap[] }>(
    'GET',
    `${CONFIG_MAPS}?${OURS}`,
  );
  return { from: Number(list.metadata.resourceVersion), items: list.items.map(versionOf) };
}

export const addressesOf = ({ metadata, spec }: Service): History['addresses'] =>
  [spec.clusterIP, `port ${spec.ports?.[0]?.nodePort}`].map((address = '') => ({ address, holder: metadata.name }));

/** Clients that talk to each apiserver directly, so that one which is cut off from its peers is still asked. */
export class Clients {
  readonly #apis: readonly AdminApi[];
  readonly #history: History;
  readonly #random: () => number;
  readonly #lastSeen = new Map<string, number>();
  #values = 0;

  constructor(apis: readonly AdminApi[], history: History, random: () => number) {
    this.#apis = apis;
    this.#history = history;
    this.#random = random;
  }

  /** Runs until `signal` aborts and the last request has ended. */
  async run(agent: Agent, signal: AbortSignal): Promise<void> {
    const clients = this.#apis.flatMap((api) => [this.#operate(api, signal), this.#operate(api, signal)]);
    const watchers = this.#apis.map((_, index) => this.#watch(index, agent, signal));
    await Promise.all([...clients, ...watchers, this.#contestAddresses(signal)]);
  }

  async #operate(api: AdminApi, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const name = REGISTERS[Math.floor(this.#random() * REGISTERS.length)] ?? '';
      const expected = this.#lastSeen.get(name);
      const dice = this.#random();
      const value = `v${this.#values++}`;
      if (expected === undefined)
        await this.#perform(api, dice < 0.5 ? { verb: 'create', name, value } : { verb: 'read', name });
      else if (dice < 0.4) await this.#perform(api, { verb: 'read', name });
      else if (dice < 0.65) await this.#perform(api, { verb: 'write', name, value });
      else if (dice < 0.9) await this.#perform(api, { verb: 'swap', name, value, expected });
      // Nothing overwrites this one, so its loss cannot hide behind a later write.
      else await this.#perform(api, { verb: 'create', name: value, value });
      await sleep(systemClock, 2 * OPERATION_PAUSE_MS * this.#random(), signal);
    }
  }

  async #perform(api: AdminApi, asked: Pick<Operation, 'verb' | 'name' | 'value' | 'expected'>): Promise<void> {
    const { verb, name, value, expected } = asked;
    const object = {
      metadata: { name, labels: { checked: '' }, resourceVersion: expected?.toString() },
      data: { value },
    };
    const startMs = systemClock.monotonicMs();
    const reply = await (verb === 'create'
      ? api.send('POST', CONFIG_MAPS, object)
      : verb === 'read'
        ? api.send('GET', `${CONFIG_MAPS}/${name}`)
        : api.send('PATCH', `${CONFIG_MAPS}/${name}`, object));
    const outcome = outcomeOf(reply);
    this.#history.operations.push({ ...asked, startMs, endMs: systemClock.monotonicMs(), outcome });
    if (outcome.kind === 'done' && REGISTERS.includes(name)) this.#lastSeen.set(name, outcome.seen.version);
  }

  /** Every apiserver is asked for the same address at once. */
  async #contestAddresses(signal: AbortSignal): Promise<void> {
    for (let contest = 0; contest < MAX_CONTESTS && !signal.aborted; contest++) {
      const clusterIP = `10.96.${200 + (contest >> 7)}.${1 + (contest & 127)}`;
      const spec = { type: 'NodePort', clusterIP, ports: [{ port: 80 }] };
      const replies = await Promise.all(
        this.#apis.map((api, index) =>
          api.send('POST', SERVICES, { metadata: { name: `s${contest}-${index}` }, spec }),
        ),
      );
      for (const { code, body } of replies) {
        if (code === 201) this.#history.addresses.push(...addressesOf(JSON.parse(body) as Service));
      }
      await sleep(systemClock, CONTEST_PAUSE_MS, signal);
    }
  }

  /** An apiserver that has restarted has no history to resume from, and says so with 410. A new list follows. */
  async #watch(firstTurn: number, agent: Agent, signal: AbortSignal): Promise<void> {
    let watch: Watch | undefined;
    for (let turn = firstTurn; !signal.aborted; turn++) {
      const api = this.#apis[turn % this.#apis.length];
      if (!api) return;
      try {
        if (!watch) this.#history.watches.push((watch = { from: (await listVersions(api)).from, events: [] }));
        if ((await follow(watch, api.url, agent)) === 'expired') watch = undefined;
      } catch {
        await sleep(systemClock, OPERATION_PAUSE_MS, signal);
      }
    }
  }
}

async function follow({ from, events }: Watch, url: string, agent: Agent): Promise<'expired' | 'ended'> {
  const path = `${CONFIG_MAPS}?${OURS}&watch=1&resourceVersion=${events.at(-1)?.version ?? from}`;
  const request = get(url + path, { agent, signal: AbortSignal.timeout(WATCH_TURN_MS) }).on('error', () => {});
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  let unfinished = '';
  for await (const chunk of response.setEncoding('utf8')) {
    const lines = (unfinished + (chunk as string)).split('\n');
    unfinished = lines.pop() ?? '';
    for (const line of response.statusCode === 200 ? lines : []) {
      const { type, object } = JSON.parse(line) as { type: string; object: ConfigMap & Status };
      if (type === 'ERROR') return object.code === 410 ? 'expired' : 'ended';
      events.push(versionOf(object));
    }
  }
  return response.statusCode === 410 ? 'expired' : 'ended';
}
