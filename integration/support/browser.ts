import { type Browser, chromium } from 'playwright-core';
import { ensurePrograms } from '#lab/programs/ensure';
import { testPrograms } from './programs.ts';

/** Left to itself Chromium calls its maker at every start. With the last of these, it can find no host but this one. */
const OFFLINE_FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

export async function launchBrowser(): Promise<Browser> {
  const executablePath = (await ensurePrograms([testPrograms.chromium], console.error)).path('chromium');
  return chromium.launch({ executablePath, args: ['--disable-gpu', ...OFFLINE_FLAGS] });
}
