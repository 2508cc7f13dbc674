// Checks an expression's types and turns it into closures, in one pass. The syntax tree is a library's; its evaluator
// is not used, because it has no cost budget, no RE2 and no way to take a schema's types.
import { type ASTNode, Environment, ParseError } from '@marcbachmann/cel-js';
import { Budget, CelError } from './budget.ts';
import { overloadsNamed } from './library/functions.ts';
import { compileMacro } from './macros.ts';
import { invoke, resultFor } from './overload.ts';
import { asBool, type Compiled, compileError, decide, expectBool, type Scope } from './scope.ts';
import { compileField, compileIndex } from './select.ts';
import { BOOL, type CelType, commonType, describeType, DYN, named } from './types.ts';
import { CelMap, Tagged, typeNameOf, type Value } from './values.ts';

export interface Program {
  readonly type: CelType;
  reads(variable: string): boolean;
  /** Throws a CelError when the expression fails or costs too much. */
  evaluate(variables: Readonly<Record<string, Value | undefined>>, budget?: Budget): Value;
}

const TYPE_NAMES = ['bool', 'int', 'uint', 'double', 'string', 'bytes', 'list', 'map', 'null_type', 'type'];

const parser = new Environment({ enableOptionalTypes: true });

/** Throws a CelError that says where the expression is wrong. */
export function compileExpression(source: string, declarations: Readonly<Record<string, CelType>>): Program {
  const variables = Object.entries(declarations).map(([name, type]) => ({ name, type }));
  const read = new Set<number>();
  const { type, run } = compileSource(source, { variables, read });
  return {
    type,
    reads: (variable) => read.has(variables.findIndex(({ name }) => name === variable)),
    evaluate(values, budget = new Budget()) {
      budget.startExpression();
      return run({ slots: variables.map(({ name }) => values[name]), budget });
    },
  };
}

function compileSource(source: string, scope: Scope): Compiled {
  try {
    return compile(parser.parse(source).ast, scope);
  } catch (error) {
    // The parser limits brackets, but not a chain such as `a + b + c`, which nests as deep as it is long.
    if (error instanceof RangeError) throw compileError({}, 'the expression is nested too deeply');
    if (!(error instanceof ParseError)) throw error;
    throw compileError({ input: source, start: error.range?.start }, `Syntax error: ${error.summary}`);
  }
}

function compile(node: ASTNode, scope: Scope): Compiled {
  const part = (child: ASTNode): Compiled => compile(child, scope);
  switch (node.op) {
    case 'value':
      return constant(
        typeof node.args === 'object' && node.args && 'value' in node.args
          ? new Tagged('uint', node.args.value)
          : node.args,
      );
    case 'id':
      return compileName(node, scope);
    case '.':
    case '.?':
      return compileField(node, part(node.args[0]), node.args[1], node.op === '.' ? 'plain' : 'optional');
    case '[]':
    case '[?]':
      return compileIndex(node, part(node.args[0]), part(node.args[1]), node.op === '[]' ? 'plain' : 'optional');
    case 'list':
      return compileList(node.args.map(part));
    case 'map':
      return compileMap(node.args.map(([key, value]) => [part(key), part(value)]));
    case '&&':
    case '||': {
      const operands = node.args.map((operand) => expectBool(operand, part(operand)));
      const decisive = node.op === '||';
      return { type: BOOL, run: (frame) => decide(decisive, operands, (operand) => operand.run(frame), frame.budget) };
    }
    case '?:':
      return compileConditional(node, expectBool(node, part(node.args[0])), part(node.args[1]), part(node.args[2]));
    case 'call': {
      const [name, [first, ...rest]] = node.args;
      const isHas = name === 'has' && first?.op === '.' && rest.length === 0;
      return isHas
        ? compileField(first, part(first.args[0]), first.args[1], 'presence')
        : compileCall(node, name, node.args[1].map(part));
    }
    case 'rcall':
      return compileMacro(node, scope, compile) ?? compileMethod(node, scope);
    case '!_':
    case '-_':
      return compileCall(node, node.op, [part(node.args)]);
    default:
      return compileCall(node, node.op === 'in' ? '@in' : `_${node.op}_`, node.args.map(part));
  }
}

function constant(value: Value): Compiled {
  return { type: named(typeNameOf(value)), run: () => value };
}

function compileName(node: ASTNode & { op: 'id' }, { variables, read }: Scope): Compiled {
  const name = node.args;
  const slot = variables.findLastIndex((variable) => variable.name === name);
  const variable = variables[slot];
  if (!variable && TYPE_NAMES.includes(name)) return constant(new Tagged('type', name));
  if (!variable) throw compileError(node, `undeclared reference to '${name}' (in container '')`);
  read.add(slot);
  return {
    type: variable.type,
    run({ slots, budget }) {
      budget.spend(1);
      const value = slots[slot];
      if (value === undefined) throw new CelError(`no such attribute(s): ${name}`);
      return value;
    },
  };
}

function typeOfAll(parts: Compiled[]): CelType {
  return parts.reduce((type, part) => commonType(type, part.type) ?? DYN, parts[0]?.type ?? DYN);
}

function compileList(items: Compiled[]): Compiled {
  return {
    type: named('list', typeOfAll(items)),
    run(frame) {
      frame.budget.spend(1 + items.length);
      return items.map((item) => item.run(frame));
    },
  };
}

function compileMap(entries: [Compiled, Compiled][]): Compiled {
  return {
    type: named('map', typeOfAll(entries.map(([key]) => key)), typeOfAll(entries.map(([, value]) => value))),
    run(frame) {
      frame.budget.spend(10 + 2 * entries.length);
      return CelMap.of(entries.map(([key, value]) => [key.run(frame), value.run(frame)]));
    },
  };
}

function compileConditional(node: ASTNode, test: Compiled, whenTrue: Compiled, whenFalse: Compiled): Compiled {
  const type = commonType(whenTrue.type, whenFalse.type);
  if (!type) throw noOverload(node, '_?_:_', [test, whenTrue, whenFalse]);
  return { type, run: (frame) => (asBool(test.run(frame)) ? whenTrue : whenFalse).run(frame) };
}

/** `sets.contains(a, b)` looks like a method, and is a function with a dot in its name. */
function compileMethod(node: ASTNode & { op: 'rcall' }, scope: Scope): Compiled {
  const [name, receiver, argNodes] = node.args;
  const args = argNodes.map((arg) => compile(arg, scope));
  const qualified = receiver.op === 'id' ? `${receiver.args}.${name}` : '';
  if (overloadsNamed(qualified).length > 0) return compileCall(node, qualified, args);
  return compileCall(node, `.${name}`, [compile(receiver, scope), ...args]);
}

function compileCall(node: ASTNode, name: string, args: Compiled[]): Compiled {
  const overloads = overloadsNamed(name);
  if (overloads.length === 0)
    throw compileError(node, `undeclared reference to '${name.replace(/^\./, '')}' (in container '')`);
  const types = args.map((arg) => arg.type);
  const candidates = overloads.filter((overload) => resultFor(overload, types));
  const [first, ...others] = candidates.map((overload) => resultFor(overload, types) ?? DYN);
  if (!first) throw noOverload(node, name.replace(/^\./, ''), args);
  return {
    type: others.reduce((type, other) => commonType(type, other) ?? DYN, first),
    run(frame) {
      frame.budget.spend(1);
      return invoke(
        candidates,
        args.map((arg) => arg.run(frame)),
        frame.budget,
      );
    },
  };
}

function noOverload(node: ASTNode, name: string, args: Compiled[]): CelError {
  const types = args.map((arg) => describeType(arg.type)).join(', ');
  return compileError(node, `found no matching overload for '${name}' applied to '(${types})'`);
}
