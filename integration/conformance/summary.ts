import type { Verdict } from './report.ts';

export interface Summary {
  readonly text: string;
  readonly allPassed: boolean;
}

const sigOf = (name: string): string => /\[(sig-[\w-]+)]/.exec(name)?.[1] ?? 'other';

/** A test that was skipped, timed out or has no verdict counts as failed. */
export function summarize(names: readonly string[], verdicts: ReadonlyMap<string, Verdict>): Summary {
  const stateOf = (name: string): string => verdicts.get(name)?.state ?? 'not run';
  const passed = (name: string): boolean => stateOf(name) === 'passed';
  const row = (title: string, tests: readonly string[]): string =>
    `| ${title} | ${tests.filter(passed).length} | ${tests.length} |`;
  const ofSig = (sig: string): string[] => names.filter((name) => sigOf(name) === sig);
  const sigs = [...new Set(names.map(sigOf))].sort().map((sig) => row(sig, ofSig(sig)));
  const failures = names.filter((name) => !passed(name)).map((name) => `${stateOf(name)}: ${name}`);
  const lines = ['| SIG | Passed | Of |', '| --- | --: | --: |', ...sigs, row('All', names), '', ...failures];
  return { text: lines.join('\n'), allPassed: failures.length === 0 };
}
