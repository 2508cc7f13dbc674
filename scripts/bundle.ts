// Bundles each process to one file in dist/bundles, so that it starts without resolving modules.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync } from 'node:fs';
import { build } from 'esbuild';
import { stableSpreads } from './stable-spreads.ts';
import { writeDescriptions } from './write-descriptions.ts';

const mains = [
  { out: 'lab', in: 'packages/lab/main.ts' },
  ...readdirSync('services').map((name) => ({ out: name, in: `services/${name}/main.ts` })),
].filter((main) => existsSync(main.in));

await build({
  entryPoints: mains,
  outdir: 'dist/bundles',
  outExtension: { '.js': '.cjs' },
  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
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

// What users import, with its types.
const asLibrary = ['--ignoreConfig', '--noCheck', '--declaration', '--module', 'nodenext', '--outDir', 'dist/library'];
execFileSync('node_modules/.bin/tsc', [...asLibrary, 'packages/lab/library.ts'], { stdio: 'inherit' });
