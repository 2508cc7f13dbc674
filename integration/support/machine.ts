// What tests of real labs look at on the machine. `scripts/isolated` gives them one with nothing else on it.
import { readdirSync, readFileSync } from 'node:fs';
import { get } from 'node:http';
import { text } from 'node:stream/consumers';
import { ensurePrograms } from '#lab/programs/ensure';
import { succeed } from './cluster.ts';

/** Runs a shell script with the lab's network programs on PATH. */
export async function shell(script: string): Promise<string> {
  const { env } = await ensurePrograms(['ip', 'nft', 'iptables'], console.error);
  return succeed('sh', ['-ec', script], { env });
}

/** Command lines, but for the test runner's own. */
function processes(): string[] {
  const commandLine = (pid: string): string => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
    } catch {
      return '';
    }
  };
  const lines = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map(commandLine);
  return lines.filter((line) => line !== '' && !/vitest|esbuild/.test(line));
}

/** Everything that a lab could leave behind. Cgroups are the whole machine's, so only this lab's are looked for. */
export async function machineState(labId: string): Promise<Record<string, unknown>> {
  return {
    processes: processes(),
    mounts: readFileSync('/proc/self/mounts', 'utf8'),
    links: await shell('ip -brief link; ip route'),
    rules: await shell('nft --stateless list ruleset'),
    cgroups: await shell(`find /sys/fs/cgroup -name pinnace-${labId} -prune 2>/dev/null || :`),
  };
}

/** The body of a GET on a connection of its own. */
export function fetchText(url: string, timeoutMs: number = 10_000): Promise<string> {
  return new Promise((resolve, reject) => {
    get(url, { agent: false, signal: AbortSignal.timeout(timeoutMs) }, (response) => {
      text(response).then((body) => resolve(body.trim()), reject);
    }).on('error', reject);
  });
}
