// Imports run one way: services → client → rpc → api, process. This fails when one runs the other way.
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { sourceFiles } from './source-files.ts';

const packagesBelow: Record<string, string[]> = {
  'packages/api': [],
  'packages/process': [],
  'packages/rpc': ['api', 'process'],
  'packages/client': ['api', 'process', 'rpc'],
  'packages/lab': ['api', 'process', 'rpc', 'client'],
};
const packagesBelowServices = ['api', 'process', 'rpc', 'client'];

/** Libraries that one place keeps to itself. */
const libraryOwners: Record<string, string> = {
  etcd3: 'services/apiserver/',
  nats: 'packages/process/timeline/nats.ts',
};

const unitOf = (file: string): string => file.split('/').slice(0, 2).join('/');

function objection(file: string, specifier: string): string | undefined {
  const unit = unitOf(file);
  if (specifier.startsWith('.')) {
    return unitOf(join(dirname(file), specifier)) === unit ? undefined : `a relative import may not leave ${unit}`;
  }
  if (specifier.startsWith('#')) {
    const name = specifier.slice(1, specifier.indexOf('/'));
    if (unit === `packages/${name}`) return undefined;
    return (packagesBelow[unit] ?? packagesBelowServices).includes(name) ? undefined : `${name} is not below ${unit}`;
  }
  const owner = libraryOwners[specifier.replace(/\/.*/, '')];
  return owner === undefined || file.startsWith(owner) ? undefined : `only ${owner} may use it`;
}

const objections: string[] = [];
await build({
  entryPoints: ['packages', 'services'].flatMap(sourceFiles),
  bundle: true,
  write: false,
  outdir: 'dist',
  format: 'esm',
  plugins: [
    {
      name: 'import-rules',
      setup(plugin) {
        plugin.onResolve({ filter: /./ }, ({ kind, importer, path }) => {
          if (kind === 'entry-point') return undefined;
          const file = importer.slice(process.cwd().length + 1);
          const reason = objection(file, path);
          if (reason) objections.push(`${file} imports ${path}: ${reason}`);
          return { external: true };
        });
      },
    },
  ],
});
for (const line of objections) console.error(line);
process.exitCode = objections.length > 0 ? 1 : 0;
