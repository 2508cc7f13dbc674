import { messageOf, UserError } from '#process/errors';
import { readTextFile } from '#process/files';
import type { Profile, SchedulerPlugin } from './framework/plugin.ts';
import { podSelectorMatches } from './plugins/node-affinity.ts';
import { calculateNodeLabelPriority, checkNodeLabelPresence } from './plugins/node-labels.ts';
import { checkServiceAffinity } from './plugins/service-affinity.ts';
import { mandatoryPredicates, providers } from './providers.ts';

type Fields = Readonly<Record<string, unknown>>;

/** A plugin that a policy makes from an `argument`. With one, the entry's name is the author's to choose. */
interface Configurable {
  readonly name: string;
  readonly argument: string;
  readonly make: (settings: unknown, at: string) => SchedulerPlugin;
}

interface Catalog {
  readonly plain: ReadonlyMap<string, SchedulerPlugin>;
  readonly configurable: readonly Configurable[];
}

function fields(value: unknown, at: string, allowed: readonly string[]): Fields {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) throw new Error(`${at} must be an object`);
  const unknown = Object.keys(value).find((key) => !allowed.includes(key));
  if (unknown !== undefined)
    throw new Error(`${at} has the unknown field "${unknown}". It takes ${allowed.join(', ')}`);
  return value as Fields;
}

function list<T>(value: unknown, at: string, read: (item: unknown, at: string) => T): T[] {
  if (!Array.isArray(value)) throw new Error(`${at} must be a list`);
  return value.map((item, index) => read(item, `${at}[${index}]`));
}

function text(value: unknown, at: string): string {
  if (typeof value !== 'string' || value === '') throw new Error(`${at} must be text`);
  return value;
}

function truth(value: unknown, at: string): boolean {
  if (typeof value !== 'boolean') throw new Error(`${at} must be true or false`);
  return value;
}

const byName = (plugins: SchedulerPlugin[]): Map<string, SchedulerPlugin> =>
  new Map(plugins.map((plugin) => [plugin.name, plugin]));

const predicateCatalog: Catalog = {
  plain: byName(Object.values(providers).flatMap(({ predicates }) => predicates)).set(
    'MatchNodeSelector',
    podSelectorMatches,
  ),
  configurable: [
    {
      name: 'CheckNodeLabelPresence',
      argument: 'labelsPresence',
      make(settings, at) {
        const { labels, presence } = fields(settings, at, ['labels', 'presence']);
        return checkNodeLabelPresence(list(labels, `${at}.labels`, text), truth(presence, `${at}.presence`));
      },
    },
    {
      name: 'CheckServiceAffinity',
      argument: 'serviceAffinity',
      make: (settings, at) =>
        checkServiceAffinity(list(fields(settings, at, ['labels'])['labels'], `${at}.labels`, text)),
    },
  ],
};

const priorityCatalog: Catalog = {
  plain: byName(Object.values(providers).flatMap(({ priorities }) => priorities.map(({ plugin }) => plugin))),
  configurable: [
    {
      name: 'CalculateNodeLabelPriority',
      argument: 'labelPreference',
      make(settings, at) {
        const { label, presence } = fields(settings, at, ['label', 'presence']);
        return calculateNodeLabelPriority(text(label, `${at}.label`), truth(presence, `${at}.presence`));
      },
    },
  ],
};

function pluginOf(entry: Fields, at: string, { plain, configurable }: Catalog): SchedulerPlugin {
  const name = text(entry['name'], `${at}.name`);
  if (entry['argument'] !== undefined) {
    const known = configurable.map(({ argument }) => argument);
    const given = fields(entry['argument'], `${at}.argument`, known);
    const [chosen, another] = configurable.filter(({ argument }) => argument in given);
    if (!chosen || another) throw new Error(`${at}.argument must have exactly one of ${known.join(', ')}`);
    return chosen.make(given[chosen.argument], `${at}.argument.${chosen.argument}`);
  }
  const plugin = plain.get(name);
  if (plugin) return plugin;
  const needy = configurable.find((candidate) => candidate.name === name);
  if (needy) throw new Error(`${at}: ${name} needs argument.${needy.argument}`);
  const names = [...plain.keys(), ...configurable.map((candidate) => candidate.name)];
  throw new Error(`${at} has the unknown name "${name}". These exist: ${names.sort().join(', ')}`);
}

const readPredicate = (value: unknown, at: string): SchedulerPlugin =>
  pluginOf(fields(value, at, ['name', 'argument']), at, predicateCatalog);

function readPriority(value: unknown, at: string): Profile['priorities'][number] {
  const entry = fields(value, at, ['name', 'weight', 'argument']);
  const { weight = 1 } = entry;
  if (typeof weight !== 'number' || !Number.isSafeInteger(weight) || weight < 1) {
    throw new Error(`${at}.weight must be a whole number above 0`);
  }
  return { plugin: pluginOf(entry, at, priorityCatalog), weight };
}

/** A list that the policy leaves out is the provider's. */
export function profileOf(policy: unknown, provider: Profile): Profile {
  const { predicates, priorities } = fields(policy, 'the Policy', ['apiVersion', 'kind', 'predicates', 'priorities']);
  const chosen = predicates === undefined ? provider.predicates : list(predicates, 'predicates', readPredicate);
  return {
    predicates: [...new Set([...mandatoryPredicates, ...chosen])],
    priorities: priorities === undefined ? provider.priorities : list(priorities, 'priorities', readPriority),
  };
}

export async function readPolicy(path: string, provider: Profile): Promise<Profile> {
  const content = readTextFile(path);
  const { parse } = await import('yaml');
  try {
    return profileOf(parse(content), provider);
  } catch (error) {
    throw new UserError(`${path}: ${messageOf(error)}`);
  }
}
