// The types that the checker knows. `dyn` stands for any of them and defers the check to run time.

export interface CelType {
  /** `int`, `list`, `object`, `Quantity`. In a signature, a single capital is a variable. */
  readonly name: string;
  readonly parameters: readonly CelType[];
  /** An object's, by their JSON names. */
  readonly fields?: ReadonlyMap<string, CelType>;
  /** A list that equals any other with the same items. */
  readonly unordered?: boolean;
}

export const named = (name: string, ...parameters: CelType[]): CelType => ({ name, parameters });
export const objectType = (fields: Iterable<[string, CelType]>): CelType => ({
  ...named('object'),
  fields: new Map(fields),
});

export const DYN = named('dyn');
export const BOOL = named('bool');
export const INT = named('int');
export const STRING = named('string');

export const parameterOf = (type: CelType, index: number): CelType => type.parameters[index] ?? DYN;
export const isVariable = (type: CelType): boolean => type.name.length === 1;

/** Reads `map<string, list<T>>`, or several such types between commas. */
export function parseTypes(text: string): CelType[] {
  const tokens = (text.match(/[\w.]+|[<>]/g) ?? []).reverse();
  const readList = (): CelType[] => {
    const types: CelType[] = [];
    for (let name = tokens.pop(); name !== undefined && name !== '>'; name = tokens.pop()) {
      const hasParameters = tokens.at(-1) === '<' && tokens.pop() !== undefined;
      types.push(named(name, ...(hasParameters ? readList() : [])));
    }
    return types;
  };
  return readList();
}

export function describeType({ name, parameters }: CelType): string {
  return parameters.length === 0 ? name : `${name}(${parameters.map(describeType).join(', ')})`;
}

/** The most exact type that values of both fit, or undefined when no value could be of both. */
export function commonType(a: CelType, b: CelType): CelType | undefined {
  if (a === b) return a;
  if (a.name === 'dyn' || b.name === 'dyn') return DYN;
  if (a.name === 'null_type' || b.name === 'null_type') return a.name === 'null_type' ? b : a;
  if (a.name !== b.name) return undefined;
  if (a.name === 'object') return DYN;
  const parameters = a.parameters.map((each, index) => commonType(each, parameterOf(b, index)));
  return parameters.every((each) => each !== undefined) ? named(a.name, ...parameters) : undefined;
}

/** Whether an argument fits a parameter. What the parameter's variables stand for goes into `bindings`. */
export function fits(parameter: CelType, argument: CelType, bindings: Map<string, CelType>): boolean {
  if (isVariable(parameter)) {
    const common = commonType(bindings.get(parameter.name) ?? argument, argument);
    if (common) bindings.set(parameter.name, common);
    return common !== undefined;
  }
  if (parameter.name === 'dyn') return true;
  if (argument.name !== 'dyn' && argument.name !== parameter.name) return false;
  return parameter.parameters.every((each, index) => fits(each, parameterOf(argument, index), bindings));
}

export function substitute(type: CelType, bindings: Map<string, CelType>): CelType {
  if (isVariable(type)) return bindings.get(type.name) ?? DYN;
  return named(type.name, ...type.parameters.map((each) => substitute(each, bindings)));
}
