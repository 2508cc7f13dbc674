// Bundles each process to one file in dist/bundles, so that it starts without resolving modules.
import { execFile, execFileSync } from 'node:child_process';
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { stableSpreads } from './stable-spreads.ts';
import { writeDescriptions } from './write-descriptions.ts';

const mains = [
  { out: 'lab', in: 'packages/lab/main.ts' },
  ...readdirSync('services').map((name) => ({ out: name, in: `services/${name}/main.ts` })),
];

const forNode = { outdir: 'dist/bundles', bundle: true, platform: 'node', format: 'cjs', target: 'node20' } as const;

await build({
  ...forNode,
  entryPoints: mains.map(({ out }) => ({ out, in: 'packages/process/launcher.ts' })),
  outExtension: { '.js': '.cjs' },
  logLevel: 'warning',
});
// V8 checks only the length of the text that bytecode was made from, so the old must go before the text changes.
for (const { out } of mains) writeFileSync(`dist/bundles/${out}.bytecode`, '');

await build({
  ...forNode,
  entryPoints: mains,
  outExtension: { '.js': '.code' },
  banner: { js: '(function (require, __filename, __dirname) {' },
  footer: { js: '})' },
  // V8 keeps a script's text in memory, so the smaller file is also the smaller process. Names stay for stack traces.
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: 'external',
  plugins: [stableSpreads],
  logLevel: 'warning',
});

await build({
  entryPoints: ['index.html', 'page.tsx', 'page.css', 'icon.svg'].map((name) => `services/dashboard/page/${name}`),
  outdir: 'dist/dashboard',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  logLevel: 'warning',
});

// etcd3 reads its contracts from `../proto`, relative to the file that it finds itself in.
cpSync('node_modules/etcd3/proto', 'dist/proto', { recursive: true });

writeDescriptions('dist/descriptions.json');

const env = { ...process.env, PINNACE_KEEP_BYTECODE: 'yes' };
const printHelp = (name: string): Promise<unknown> =>
  promisify(execFile)(process.execPath, [`dist/bundles/${name}.cjs`, '--help'], { env });
await Promise.all(mains.map(({ out }) => printHelp(out)));

// What users import, with its types.
const asLibrary = ['--ignoreConfig', '--noCheck', '--declaration', '--module', 'nodenext', '--outDir', 'dist/library'];
execFileSync('node_modules/.bin/tsc', [...asLibrary, 'packages/lab/library.ts'], { stdio: 'inherit' });
