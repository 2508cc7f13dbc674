// The whole of dist/bundles/NAME.cjs. It runs NAME.code with the bytecode that the build kept, which halves the time to
// load it. Another version of Node refuses that bytecode, and compiles the text as usual.
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Script } from 'node:vm';

type Bundle = (require: NodeJS.Require, filename: string, dirname: string) => void;

const filename = __filename.replace(/cjs$/, 'code');
const bytecodeFile = __filename.replace(/cjs$/, 'bytecode');

const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData: readFileSync(bytecodeFile) });
// V8 compiles a function when it is first called, so the build takes the bytecode after a run.
if (process.env.PINNACE_KEEP_BYTECODE) process.on('exit', () => writeFileSync(bytecodeFile, script.createCachedData()));
(script.runInThisContext() as Bundle)(createRequire(__filename), __filename, __dirname);
