// Writes the `generated/` folders, which git ignores.
import { generateRpcCodecs } from './generate-rpc.ts';
import { generateTypes } from './generate-types.ts';

generateTypes();
await generateRpcCodecs();
