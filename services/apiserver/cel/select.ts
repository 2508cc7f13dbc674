import type { ASTNode } from '@marcbachmann/cel-js';
import { CelError } from './budget.ts';
import { AUTHORIZER, requestResourceOf } from './library/authorizer.ts';
import { type Compiled, compileError } from './scope.ts';
import { BOOL, type CelType, commonType, DYN, INT, named, parameterOf, STRING } from './types.ts';
import { asNumber, CelMap, isOptional, optional, type Value } from './values.ts';

const ESCAPES: Record<string, string> = { underscores: '__', dot: '.', dash: '-', slash: '/' };

/** `a.b` fails on a missing key, `a.?b` gives an optional, and `has(a.b)` tells which it would be. */
export type Access = 'plain' | 'optional' | 'presence';

export function compileField(node: ASTNode, target: Compiled, name: string, access: Access): Compiled {
  if (target.type.name === AUTHORIZER.name && name === 'requestResource') {
    return { type: named('ResourceCheck'), run: (frame) => requestResourceOf(target.run(frame)) };
  }
  const holder = withoutOptional(target.type);
  const key = holder.fields ? unescape(name) : name;
  const type = holder.fields
    ? holder.fields.get(key)
    : holder.name === 'map' || holder.name === 'dyn'
      ? parameterOf(holder, 1)
      : undefined;
  if (type) return lookUpIn(target, { type: STRING, run: () => key }, type, access);
  throw compileError(
    node,
    holder.fields ? `undefined field '${name}'` : `type '${holder.name}' does not support field selection`,
  );
}

export function compileIndex(node: ASTNode, target: Compiled, index: Compiled, access: Access): Compiled {
  const holder = withoutOptional(target.type);
  const isList = holder.name === 'list';
  const isIndexable = isList || holder.name === 'map' || holder.name === 'dyn';
  if (!isIndexable || !commonType(isList ? INT : parameterOf(holder, 0), index.type)) {
    throw compileError(node, `found no matching overload for '_[_]' applied to '(${holder.name}, ${index.type.name})'`);
  }
  return lookUpIn(target, index, parameterOf(holder, isList ? 0 : 1), access);
}

function lookUpIn(target: Compiled, index: Compiled, type: CelType, access: Access): Compiled {
  const givesOptional = access === 'optional' || target.type.name === 'optional';
  return {
    type: access === 'presence' ? BOOL : givesOptional ? named('optional', type) : type,
    run(frame) {
      frame.budget.spend(1);
      const holder = target.run(frame);
      const key = index.run(frame);
      // Once a chain is optional, it stays so.
      const found = isOptional(holder)
        ? holder.content === undefined
          ? undefined
          : find(holder.content, key)
        : find(holder, key);
      if (access === 'presence') return found !== undefined;
      if (access === 'optional' || isOptional(holder)) return optional(found);
      if (found !== undefined) return found;
      const shown = typeof key === 'string' ? key : asNumber(key);
      throw new CelError(Array.isArray(holder) ? `index out of bounds: ${shown}` : `no such key: ${shown}`);
    },
  };
}

function find(holder: Value, key: Value): Value | undefined {
  if (holder instanceof CelMap) return holder.get(key);
  if (holder === null) return undefined;
  const index = asNumber(key);
  if (!Array.isArray(holder) || index === undefined) throw new CelError('no such overload');
  return holder[Number(index)];
}

function withoutOptional(type: CelType): CelType {
  return type.name === 'optional' ? (type.parameters[0] ?? DYN) : type;
}

/** A field named `x-y` is written `x__dash__y`, and one named as a keyword may be written `__if__`. */
function unescape(name: string): string {
  return name.replace(/__([a-z]+)__/g, (escape, word: string) =>
    Object.hasOwn(ESCAPES, word) ? (ESCAPES[word] ?? '') : escape === name ? word : escape,
  );
}
