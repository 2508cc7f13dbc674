// The JSONPath that CustomResourceDefinitions use: `.a.b`, `['a.b']`, `[0]`, `[*]`, `[1:3]`, `..a` and `[?(@.type=="Ready")]`.
import { isObject } from '#api/json-value';
import { lookUp } from '#api/meta';

export type JsonPath = (root: unknown) => unknown[];

type Step = (value: unknown) => unknown[];

/** Several `..` in a row multiply the matches. */
const MAX_MATCHES = 10_000;

const KEY = /\.((?:\\.|[^.[\]\\\s*])+)|\['((?:\\.|[^'\\])*)'\]|\["([^"]*)"\]/y;
const FILTER = /\[\?\(\s*@([^\s=!<>)]*)\s*(?:(==|!=|<=|>=|<|>)\s*("[^"]*"|'[^']*'|[^\s)]+)\s*)?\)\]/y;

const childrenOf: Step = (value) => (Array.isArray(value) ? value : isObject(value) ? Object.values(value) : []);
const withDescendants: Step = (value) => [value, ...childrenOf(value).flatMap(withDescendants)];
const listOf: Step = (value) => (Array.isArray(value) ? value : []);
const keyIn = ([, ...spellings]: RegExpExecArray): string =>
  (spellings.find((each) => each !== undefined) ?? '').replace(/\\(.)/g, '$1');

const COMPARISONS: Record<string, (a: string | number, b: string | number) => boolean> = {
  '==': (a, b) => a === b,
  '!=': (a, b) => a !== b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
};

function filterStep([, path = '', operator = '', literal = '']: RegExpExecArray): Step | undefined {
  const find = parseJsonPath(path);
  const wanted = /^["']/.test(literal) ? literal.slice(1, -1) : literal;
  const passes = (found: unknown): boolean =>
    (typeof found === 'number'
      ? COMPARISONS[operator]?.(found, Number(wanted))
      : COMPARISONS[operator]?.(String(found), wanted)) ?? true;
  return find && ((value) => listOf(value).filter((item) => find(item).some(passes)));
}

const STEPS: [RegExp, (match: RegExpExecArray) => Step | undefined][] = [
  [/\.(?=\.)/y, () => withDescendants],
  [/\.\*|\[\*\]/y, () => childrenOf],
  [/\.(?=\[|$)/y, () => (value) => [value]],
  [KEY, (match) => (value) => [isObject(value) ? lookUp(value, keyIn(match)) : undefined]],
  [/\[(-?\d+)\]/y, (match) => (value) => [listOf(value).at(Number(match[1]))]],
  [/\[(-?\d*):(-?\d*)\]/y, (match) => (value) => listOf(value).slice(Number(match[1]), Number(match[2] || Infinity))],
  [FILTER, filterStep],
];

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Undefined when the text is not such a path. */
export function parseJsonPath(text: string): JsonPath | undefined {
  const steps: Step[] = [];
  for (let at = 0; at < text.length;) {
    const [pattern, toStep] = STEPS.find(([each]) => matchAt(each, text, at)) ?? [];
    const match = pattern && matchAt(pattern, text, at);
    const step = match && toStep?.(match);
    if (!match || !step) return undefined;
    steps.push(step);
    at += match[0].length;
  }
  return (root) =>
    steps.reduce<unknown[]>(
      (values, step) =>
        values
          .flatMap(step)
          .filter((each) => each !== undefined)
          .slice(0, MAX_MATCHES),
      [root],
    );
}

/** The keys of a path that has nothing but keys. */
export function keysOfPath(text: string): string[] | undefined {
  const matches = [...text.matchAll(new RegExp(KEY, 'gy'))];
  return text !== '' && matches.map(([written]) => written).join('') === text ? matches.map(keyIn) : undefined;
}
