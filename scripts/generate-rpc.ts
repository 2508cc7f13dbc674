import { mkdirSync, readdirSync } from 'node:fs';
import { promisify } from 'node:util';
import { pbjs } from 'protobufjs-cli';

const OUT = 'packages/rpc/generated';
const OPTIONS = ['-t', 'static-module', '-w', 'esm', '--dts', '--force-number'];
const LEFT_OUT = ['create', 'verify', 'convert', 'delimited', 'typeurl', 'service'].map((part) => `--no-${part}`);

/** Compiles each `proto/NAME.proto` to a typed static codec, imported as `#rpc/generated/NAME`. */
export async function generateRpcCodecs(): Promise<void> {
  mkdirSync(OUT, { recursive: true });
  for (const file of readdirSync('proto')) {
    const name = file.replace(/\.proto$/, '');
    await promisify(pbjs.main)([...OPTIONS, ...LEFT_OUT, '-r', name, '-o', `${OUT}/${name}.js`, `proto/${file}`]);
  }
}
