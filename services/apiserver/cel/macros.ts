// Methods that bind variables, such as `items.all(item, item > 0)`, and so cannot be functions.
import type { ASTNode } from '@marcbachmann/cel-js';
import { CelError } from './budget.ts';
import {
  asBool,
  type Compile,
  type Compiled,
  compileError,
  decide,
  expectBool,
  type Frame,
  type Scope,
} from './scope.ts';
import { BOOL, type CelType, DYN, INT, named, parameterOf } from './types.ts';
import { CelMap, isOptional, optional, order, type Value } from './values.ts';

/** One turn of a loop. `key` is a list's index or a map's key, and `item` is what a lone variable stands for. */
interface Turn {
  readonly key: Value;
  readonly item: Value;
  readonly evaluate: () => Value;
}

interface Types {
  readonly key: CelType;
  readonly item: CelType;
  readonly body: CelType;
}

interface Macro {
  /** How many variables it may bind. */
  readonly variables: readonly number[];
  /** A `test` is a bool. A `filtered` one may have a test before it, which picks the turns. */
  readonly body: 'test' | 'value' | 'filtered';
  type(types: Types): CelType;
  run(turns: Iterable<Turn>, frame: Frame): Value;
}

const passing = (turns: Iterable<Turn>): Turn[] =>
  Array.from(turns, (turn) => (asBool(turn.evaluate()) ? [turn] : [])).flat();

const quantifier = (decisive: boolean): Macro => ({
  variables: [1, 2],
  body: 'test',
  type: () => BOOL,
  run: (turns, { budget }) => decide(decisive, turns, (turn) => turn.evaluate(), budget),
});

const existsOne: Macro = { ...quantifier(true), run: (turns) => passing(turns).length === 1 };

const transformList: Macro = {
  variables: [2],
  body: 'filtered',
  type: ({ body }) => named('list', body),
  run: (turns) => Array.from(turns, (turn) => turn.evaluate()),
};

const optMap: Macro = {
  variables: [1],
  body: 'value',
  type: ({ body }) => named('optional', body),
  run: ([turn]) => optional(turn?.evaluate()),
};

const MACROS = new Map<string, Macro>(
  Object.entries({
    all: quantifier(false),
    exists: quantifier(true),
    exists_one: existsOne,
    existsOne,
    map: { ...transformList, variables: [1] },
    transformList,
    filter: {
      variables: [1],
      body: 'test',
      type: ({ item }) => named('list', item),
      run: (turns) => passing(turns).map((turn) => turn.item),
    },
    sortBy: {
      variables: [1],
      body: 'value',
      type: ({ item }) => named('list', item),
      run: (turns) =>
        Array.from(turns, ({ item, evaluate }) => ({ item, rank: evaluate() }))
          .sort((a, b) => order(a.rank, b.rank))
          .map(({ item }) => item),
    },
    transformMap: {
      ...transformList,
      type: ({ key, body }) => named('map', key, body),
      run: (turns) => CelMap.of(Array.from(turns, (turn) => [turn.key, turn.evaluate()])),
    },
    transformMapEntry: {
      ...transformList,
      type: ({ body }) => body,
      run: (turns, frame) => CelMap.of(Array.from(turns, (turn) => [...entriesOf(turn.evaluate(), frame)]).flat()),
    },
    optMap,
    optFlatMap: {
      ...optMap,
      type: ({ body }) => body,
      run: ([turn]) => (turn ? turn.evaluate() : optional(undefined)),
    },
  } satisfies Record<string, Macro>),
);

/** Undefined when no macro has this name. */
export function compileMacro(node: ASTNode & { op: 'rcall' }, scope: Scope, compile: Compile): Compiled | undefined {
  const [name, receiver, args] = node.args;
  const macro = MACROS.get(name);
  if (!macro) return undefined;
  const count = macro.variables.find(
    (each) => args.length === each + 1 || (macro.body === 'filtered' && args.length === each + 2),
  );
  const names = args.slice(0, count).flatMap((arg) => (arg.op === 'id' ? [arg.args] : []));
  const [bodyNode, filterNode] = args.slice(count).reverse();
  if (names.length !== count || !bodyNode)
    throw compileError(node, `${name} takes a variable's name and an expression`);

  const range = compile(receiver, scope);
  const isMap = range.type.name === 'map';
  if (!['dyn', ...(name.startsWith('opt') ? ['optional'] : ['list', 'map'])].includes(range.type.name)) {
    throw compileError(receiver, `expression of type '${range.type.name}' cannot be range of a comprehension`);
  }
  const item = parameterOf(range.type, 0);
  const key = isMap ? item : range.type.name === 'list' ? INT : DYN;
  const types = count === 1 ? [item] : [key, parameterOf(range.type, isMap ? 1 : 0)];
  const inner = {
    ...scope,
    variables: [...scope.variables, ...names.map((each, i) => ({ name: each, type: types[i] ?? DYN }))],
  };
  const body = compile(bodyNode, inner);
  if (macro.body === 'test') expectBool(bodyNode, body);
  const filter = filterNode && expectBool(filterNode, compile(filterNode, inner));

  const slot = scope.variables.length;
  function* turns(frame: Frame): Iterable<Turn> {
    const collection = range.run(frame);
    for (const [key, value] of entriesOf(collection, frame)) {
      const item = collection instanceof CelMap ? key : value;
      frame.slots[slot] = count === 1 ? item : key;
      frame.slots[slot + 1] = value;
      if (!filter || asBool(filter.run(frame))) yield { key, item, evaluate: () => body.run(frame) };
    }
  }
  return { type: macro.type({ key, item, body: body.type }), run: (frame) => macro.run(turns(frame), frame) };
}

/** A turn takes as long as a few plain steps. */
const TURN_COST = 3;

function* entriesOf(collection: Value, { budget }: Frame): Iterable<[Value, Value]> {
  const list = isOptional(collection) ? (collection.content === undefined ? [] : [collection.content]) : collection;
  if (!Array.isArray(list) && !(list instanceof CelMap)) throw new CelError('no such overload');
  for (const [index, item] of (Array.isArray(list) ? list : list.keys()).entries()) {
    budget.spend(TURN_COST);
    yield Array.isArray(list) ? [BigInt(index), item] : [item, list.get(item) ?? null];
  }
}
