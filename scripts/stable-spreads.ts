import { readFileSync } from 'node:fs';
import type { Plugin } from 'esbuild';
import { parseSync, Visitor } from 'oxc-parser';

/**
 * In Node 20, `{ ...a, b }` gives every object that it makes a hidden class of its own. That takes twenty times as long,
 * and slows all code that reads the object. Only a leading spread does so, and `{ ...null, ...a, b }` means the same.
 */
export function withStableSpreads(path: string, source: string): string {
  const starts: number[] = [];
  new Visitor({
    ObjectExpression({ properties: [first] }) {
      if (first?.type === 'SpreadElement') starts.push(first.start);
    },
  }).visit(parseSync(path, source).program);
  return starts
    .sort((one, other) => other - one)
    .reduce((text, at) => `${text.slice(0, at)}...null, ${text.slice(at)}`, source);
}

/** It does not go with `minifySyntax`, which takes the `...null` out again. */
export const stableSpreads: Plugin = {
  name: 'stable-spreads',
  setup(plugin) {
    plugin.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: withStableSpreads(path, readFileSync(path, 'utf8')),
      loader: 'ts',
    }));
  },
};
