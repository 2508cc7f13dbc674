import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Verdict } from './report.ts';

const MAX_FILE_NAME = 240;

/** A run's folder. Each verdict is written as it comes, so an interrupted run can go on. */
export class Results {
  readonly verdicts = new Map<string, Verdict>();
  readonly failures: string;
  readonly #journal: string;
  readonly #logs: string;

  constructor(folder: string, { resume }: { resume: boolean }) {
    this.failures = join(folder, 'failures');
    this.#journal = join(folder, 'verdicts.jsonl');
    this.#logs = join(folder, 'logs');
    if (!resume && existsSync(this.#journal)) {
      for (const path of [this.#journal, this.failures, this.#logs]) rmSync(path, { recursive: true, force: true });
    }
    for (const path of [this.failures, this.#logs]) mkdirSync(path, { recursive: true });
    appendFileSync(this.#journal, '');
    for (const line of readFileSync(this.#journal, 'utf8').split('\n').filter(Boolean)) {
      const verdict = JSON.parse(line) as Verdict;
      this.verdicts.set(verdict.name, verdict);
    }
  }

  log(name: string): string {
    return join(this.#logs, `${name}.log`);
  }

  record({ detail = '', ...verdict }: Verdict, log: string): void {
    if (verdict.state !== 'passed') {
      const file = `${verdict.name.replaceAll(/\W+/g, '-').slice(1, MAX_FILE_NAME)}.txt`;
      writeFileSync(join(this.failures, file), `${verdict.name}\n${verdict.state}; see also ${log}\n\n${detail}`);
    }
    appendFileSync(this.#journal, `${JSON.stringify(verdict)}\n`);
    this.verdicts.set(verdict.name, verdict);
  }
}
