import { mkdirSync, readdirSync, statSync } from 'node:fs';
import { promisify } from 'node:util';

const OUT = 'packages/rpc/generated';
const OPTIONS = ['-t', 'static-module', '-w', 'esm', '--dts', '--force-number'];
const LEFT_OUT = ['create', 'verify', 'convert', 'delimited', 'typeurl', 'service'].map((part) => `--no-${part}`);

const changedAtMs = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Compiles each `proto/NAME.proto` to a typed static codec, imported as `#rpc/generated/NAME`. */
export async function generateRpcCodecs(): Promise<void> {
  mkdirSync(OUT, { recursive: true });
  for (const file of readdirSync('proto')) {
    const name = file.replace(/\.proto$/, '');
    // Each takes over a second, which would be most of a build.
    const inputs = [`proto/${file}`, 'scripts/generate-rpc.ts', 'node_modules/protobufjs-cli/package.json'];
    if (changedAtMs(`${OUT}/${name}.d.ts`) > Math.max(...inputs.map(changedAtMs))) continue;
    const { pbjs } = await import('protobufjs-cli');
    await promisify(pbjs.main)([...OPTIONS, ...LEFT_OUT, '-r', name, '-o', `${OUT}/${name}.js`, `proto/${file}`]);
  }
}
