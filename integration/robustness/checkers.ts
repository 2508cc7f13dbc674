// One checker for each guarantee. Each gives the violations that it finds.
import { isDeepStrictEqual } from 'node:util';
import type { History, Operation, Version } from './history.ts';

type Done = Operation & { readonly seen: Version };

const describe = ({ name, version, value }: Version): string => `${name}=${value} at ${version}`;

const doneOperations = ({ operations }: History): Done[] =>
  operations.flatMap((operation) => (operation.outcome.kind === 'done' ? { ...operation, ...operation.outcome } : []));

/** Every state that anybody saw, oldest first. */
function seenVersions(history: History): Version[] {
  const all = [
    ...doneOperations(history).map(({ seen }) => seen),
    ...history.watches.flatMap(({ events }) => events),
    ...history.finalLists.flat(),
  ];
  const distinct = new Map(all.map((version) => [describe(version), version]));
  return [...distinct.values()].sort((one, other) => one.version - other.version);
}

function noWriteIsLost(history: History): string[] {
  const writes = doneOperations(history).filter(({ verb }) => verb !== 'read');
  return history.finalLists.flatMap((list) => {
    const final = new Map(list.map(({ name, version }) => [name, version]));
    return writes
      .filter(({ seen }) => (final.get(seen.name) ?? 0) < seen.version)
      .map(({ seen }) => `${describe(seen)} was acknowledged, and is gone`);
  });
}

/** Each state comes from one write that was not refused, and no two share a version. */
function statesHaveOneOrigin(states: Version[], writeOf: Map<string, Operation>): string[] {
  const values = new Set<string>();
  return states.flatMap((state, index) => {
    const outcome = writeOf.get(state.value)?.outcome.kind;
    if (outcome !== 'done' && outcome !== 'unknown') return `${describe(state)} comes from a write that was refused`;
    if (states[index - 1]?.version === state.version) return `${describe(state)} shares its version`;
    if (values.has(state.value)) return `${describe(state)} was written twice`;
    values.add(state.value);
    return [];
  });
}

/** No operation goes back behind one that had ended when it began, nor sees a write that had not begun. */
function followsRealTime(done: Done[], writeOf: Map<string, Operation>): string[] {
  const byEnd = done.toSorted((one, other) => one.endMs - other.endMs);
  const newestEnded = new Map<string, number>();
  let ended = 0;
  return done
    .toSorted((one, other) => one.startMs - other.startMs)
    .flatMap(({ verb, seen, value, startMs, endMs }) => {
      for (let next = byEnd[ended]; next && next.endMs < startMs; next = byEnd[++ended]) {
        newestEnded.set(next.name, Math.max(newestEnded.get(next.name) ?? 0, next.seen.version));
      }
      const floor = (newestEnded.get(seen.name) ?? 0) + (verb === 'read' ? 0 : 1);
      if (seen.version < floor) return `a ${verb} gave the stale ${describe(seen)}`;
      if (verb !== 'read' && seen.value !== value) return `a ${verb} of ${value} gave ${describe(seen)}`;
      return (writeOf.get(seen.value)?.startMs ?? 0) > endMs ? `${describe(seen)} was seen before it was sent` : [];
    });
}

/** A swap takes effect right after the state that it expected, and conflicts only if that state was overtaken. */
function swapsAreAtomic({ operations }: History, states: Version[], writeOf: Map<string, Operation>): string[] {
  const latest = new Map<string, Version>();
  const successors = new Map<number | undefined, Version>();
  for (const state of states) {
    const before = latest.get(state.name);
    if (before) successors.set(before.version, state);
    latest.set(state.name, state);
  }
  const resulted = new Set(states.map(({ value }) => value));
  return operations.flatMap(({ verb, name, value = '', expected, outcome }) => {
    if (verb !== 'swap') return [];
    const next = successors.get(expected);
    if (outcome.kind === 'conflict' && !next) return `a swap of ${name} at ${expected} conflicted with nothing`;
    const overtaker = resulted.has(value) && next && next.value !== value && writeOf.get(next.value);
    return overtaker ? `a swap of ${name} at ${expected} overwrote ${describe(next)}` : [];
  });
}

/** The versions are the cluster's own claim of the order of writes, so there is no order to search for. */
function operationsAreLinearizable(history: History): string[] {
  const states = seenVersions(history);
  const writeOf = new Map(
    history.operations.flatMap((one) => (one.value === undefined ? [] : [[one.value, one] as const])),
  );
  return [
    ...statesHaveOneOrigin(states, writeOf),
    ...followsRealTime(doneOperations(history), writeOf),
    ...swapsAreAtomic(history, states, writeOf),
  ];
}

/** Up to its last event, a watch is exactly the states that anybody saw: in order, complete and without duplicates. */
function watchesAreFaithful(history: History): string[] {
  const states = seenVersions(history);
  return history.watches.flatMap(({ from, events }) => {
    const last = events.reduce((newest, { version }) => Math.max(newest, version), from);
    const due = states.filter(({ version }) => version > from && version <= last);
    const wrong = events.find((event, index) => !isDeepStrictEqual(event, due[index]));
    return wrong ? `the watch from ${from} gave ${describe(wrong)} out of turn` : [];
  });
}

function statefulPodRunsOnce({ heartbeats }: History): string[] {
  const turns = heartbeats.filter((uid, index) => uid !== heartbeats[index - 1]);
  const returning = turns.filter((uid, index) => turns.indexOf(uid) < index);
  return [...new Set(returning)].map((uid) => `the pod ${uid} ran on after its successor had begun`);
}

function noAddressIsGivenTwice({ addresses }: History): string[] {
  const holders = new Map<string, string>();
  return addresses.flatMap(({ address, holder }) => {
    const first = holders.get(address) ?? holder;
    holders.set(address, first);
    return first === holder ? [] : `${first} and ${holder} both have ${address}`;
  });
}

function clusterConverges({ unhealed, finalLists }: History): string[] {
  const differs = finalLists.some((list) => !isDeepStrictEqual(list, finalLists[0]));
  return differs ? [...unhealed, 'the apiservers list different objects'] : unhealed;
}

export const checkers = {
  noWriteIsLost,
  operationsAreLinearizable,
  watchesAreFaithful,
  statefulPodRunsOnce,
  noAddressIsGivenTwice,
  clusterConverges,
};

/** The violations by guarantee. It is empty when all hold. */
export function check(history: History): Record<string, string[]> {
  const findings = Object.entries(checkers).map(([name, checker]) => [name, checker(history)] as const);
  return Object.fromEntries(findings.filter(([, violations]) => violations.length > 0));
}
