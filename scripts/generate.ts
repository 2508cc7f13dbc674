// Writes the `generated/` folders, which git ignores.
import { generateRpcCodecs } from './generate-rpc.ts';

await generateRpcCodecs();
