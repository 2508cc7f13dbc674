// Runs every check and every test, even after one fails, and ends with one summary.
import { spawnSync } from 'node:child_process';

interface Stage {
  readonly script: string;
  readonly needsRoot?: boolean;
}

const stages: Stage[] = [
  { script: 'check' },
  { script: 'test:unit' },
  { script: 'test:api' },
  { script: 'test:lab', needsRoot: true },
  { script: 'test:compose' },
];

function run({ script, needsRoot }: Stage): { passed: boolean; verdict: string } {
  console.log(`\n── npm run ${script}`);
  if (needsRoot && process.getuid?.() !== 0) {
    return { passed: false, verdict: `NOT RUN: real containers need root. Try \`sudo npm run ${script}\`` };
  }
  const startedMs = performance.now();
  const passed = spawnSync('npm', ['run', '--silent', script], { stdio: 'inherit' }).status === 0;
  const seconds = Math.round((performance.now() - startedMs) / 1000);
  return { passed, verdict: `${passed ? 'passed' : 'FAILED'} in ${seconds} s` };
}

const results = stages.map((stage) => ({ ...stage, ...run(stage) }));
console.log('\n── Summary');
for (const { script, verdict } of results) console.log(`${script.padEnd(14)}${verdict}`);
process.exitCode = results.every(({ passed }) => passed) ? 0 : 1;
