// Values enter a script only through these functions, which let nothing but numbers and fixed words pass.
import { formatIpv4, parseIpv4 } from '#api/ipv4';
import { run } from './run.ts';

export function address(text: string): string {
  const parsed = parseIpv4(text);
  if (parsed === undefined) throw new Error(`${JSON.stringify(text)} is not an IPv4 address`);
  return formatIpv4(parsed);
}

export function integer(value: number): string {
  if (!Number.isSafeInteger(value) || value < 0) throw new Error(`${JSON.stringify(value)} is not a whole number`);
  return String(value);
}

export const protocol = (name: 'TCP' | 'UDP' | 'SCTP'): string =>
  name === 'UDP' ? 'udp' : name === 'SCTP' ? 'sctp' : 'tcp';

export const set = (elements: readonly string[]): string => `{ ${[...new Set(elements)].join(', ')} }`;

export const block = (head: string, lines: readonly string[]): string => `${head} {\n${lines.join('\n')}\n}`;

/** The line that fills a named set or map. nft has no way to write an empty one. */
export const elements = (all: readonly string[]): string[] => (all.length > 0 ? [`elements = ${set(all)}`] : []);

export function baseChain(type: 'filter' | 'nat', hook: string, priority: number, rules: readonly string[]): string {
  return block(`chain ${type}-${hook}`, [`type ${type} hook ${hook} priority ${priority};`, ...rules]);
}

/** Adding comes first, since deleting a table that does not exist is an error. */
export const deleteTable = (name: string): string => `add table ip ${name}\ndelete table ip ${name}`;

export const replaceTable = (name: string, parts: readonly string[]): string =>
  `${deleteTable(name)}\n${block(`table ip ${name}`, parts)}\n`;

/** Keeps the kernel at the latest of a series of scripts. Each is one transaction, so no packet sees half of one. */
export class Ruleset {
  #applied: string | undefined;

  /** Returns whether anything had to change. */
  async apply(script: string): Promise<boolean> {
    if (script === this.#applied) return false;
    this.#applied = undefined;
    await run('nft', ['-f', '-'], `${script}\n`);
    this.#applied = script;
    return true;
  }
}
