// Writes packages/api/schema/table.json. Run it only to move to another version of Kubernetes.
import { writeFileSync } from 'node:fs';
import type { Table, TypeFacts } from '#api/schema/table-format';
import { ensurePrograms } from '#lab/programs/ensure';
import { readMessages } from './descriptors.ts';
import { buildTable } from './facts.ts';
import { readServed } from './served.ts';

const USAGE = `usage: tsx scripts/extract-schema/main.ts KUBE_APISERVER KUBECONFIG
KUBE_APISERVER is upstream's program. KUBECONFIG reaches a fresh, running one.`;

/** A line for each kind, type and field, so that a diff between versions reads well. */
function formatTable({ kinds, types }: Table): string {
  const formatType = ([name, { fields, ...rest }]: [string, TypeFacts]): string => {
    const lines = Object.entries(fields).map(([field, facts]) => `  "${field}":${JSON.stringify(facts)}`);
    return `"${name}":${JSON.stringify(rest).slice(0, -1)},"fields":{\n${lines.join(',\n')}\n}}`;
  };
  const kindLines = kinds.map((kind) => JSON.stringify(kind)).join(',\n');
  return `{"kinds":[\n${kindLines}\n],"types":{\n${Object.entries(types).map(formatType).join(',\n')}\n}}\n`;
}

const [programPath, kubeconfig] = process.argv.slice(2);
if (programPath === undefined || kubeconfig === undefined) {
  console.error(USAGE);
  process.exitCode = 2;
} else {
  const kubectl = (await ensurePrograms(['kubectl'], console.error)).path('kubectl');
  const served = readServed(kubectl, kubeconfig);
  writeFileSync('packages/api/schema/table.json', formatTable(buildTable(served, readMessages(programPath))));
}
