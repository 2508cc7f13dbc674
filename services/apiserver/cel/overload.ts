// A function is declared by its signature, which the checker reads and which picks the implementation at run time.
import { type Budget, CelError } from './budget.ts';
import { type CelType, DYN, fits, isVariable, parseTypes, substitute } from './types.ts';
import { lengthCost, Tagged, typeNameOf, type Value } from './values.ts';

export interface Overload {
  /** A method's starts with a dot, and its receiver is the first parameter. */
  readonly name: string;
  readonly parameters: readonly CelType[];
  readonly result: CelType;
  readonly implementation: (...args: never[]) => unknown;
  /** Its cost does not grow with its arguments. */
  readonly constantCost: boolean;
}

const SIGNATURE = /^(?:(.+)#)?(.+)\((.*)\): (.+)$/;
const UNTAGGED = new Set(['dyn', 'null_type', 'bool', 'int', 'double', 'string', 'bytes', 'list', 'map']);

const isTagged = (type: CelType): boolean => !UNTAGGED.has(type.name) && !isVariable(type);

/**
 * `signature` is `size(string): int`, or `string#size(): int` for a method. The implementation deals in the contents of
 * tagged values, may return a number for an `int`, and gets the budget after its arguments.
 */
export function define(signature: string, implementation: Overload['implementation'], constantCost = false): Overload {
  const [, receiver, name = '', parameters = '', result = ''] = SIGNATURE.exec(signature) ?? [];
  return {
    name: receiver === undefined ? name : `.${name}`,
    parameters: parseTypes(`${receiver ?? ''}, ${parameters}`),
    result: parseTypes(result)[0] ?? DYN,
    implementation,
    constantCost,
  };
}

/** The result's type, or undefined when the overload does not take such arguments. */
export function resultFor({ parameters, result }: Overload, args: CelType[]): CelType | undefined {
  const bindings = new Map<string, CelType>();
  const takes =
    parameters.length === args.length && parameters.every((each, i) => fits(each, args[i] ?? DYN, bindings));
  return takes ? substitute(result, bindings) : undefined;
}

export function invoke(candidates: Overload[], args: Value[], budget: Budget): Value {
  const overload = candidates.find(({ parameters }) => parameters.every((each, i) => holds(each, args[i] ?? null)));
  if (!overload) throw new CelError('no such overload');
  const { parameters, result, implementation, constantCost } = overload;
  const contents = args.map((arg, i) => (arg instanceof Tagged && isTagged(parameters[i] ?? DYN) ? arg.content : arg));
  if (!constantCost) for (const arg of args) budget.spend(lengthCost(arg));
  const returned = (implementation as (...values: unknown[]) => unknown)(...contents, budget);
  if (!constantCost) budget.spend(lengthCost(returned));
  return wrap(returned, result);
}

function holds(type: CelType, value: Value): boolean {
  if (type.name === 'dyn' || isVariable(type)) return true;
  if (type.name !== typeNameOf(value)) return false;
  const [item] = type.parameters;
  return !Array.isArray(value) || !item || isVariable(item) || value.every((each) => holds(item, each));
}

function wrap(returned: unknown, type: CelType): Value {
  if (type.name === 'int' || type.name === 'duration' || type.name === 'uint') {
    const integer = BigInt(returned as bigint | number);
    const inRange = type.name === 'uint' ? BigInt.asUintN(64, integer) : BigInt.asIntN(64, integer);
    if (inRange !== integer) throw new CelError('integer overflow');
    return type.name === 'int' ? integer : new Tagged(type.name, integer);
  }
  return isTagged(type) ? new Tagged(type.name, returned) : (returned as Value);
}

/** For a parser that answers `undefined` to bad text. */
export function orFail<T>(value: T | undefined, message: string): T {
  if (value === undefined) throw new CelError(message);
  return value;
}
