import { mapWithPauses } from './pauses.ts';

/** YAML is slow to write, so a list's items or a table's rows are written one by one. */
export async function toYaml(value: object): Promise<Buffer[]> {
  const { stringify } = await import('yaml');
  // Version 1.1 quotes `yes` and `0644`, which Kubernetes' clients would not read as strings.
  const write = (part: unknown): Buffer =>
    Buffer.from(stringify(part, { version: '1.1', aliasDuplicateObjects: false }));
  const pieces: Buffer[][] = [];
  for (const [key, part] of Object.entries(value)) {
    const isLong = (key === 'items' || key === 'rows') && Array.isArray(part) && part.length > 0;
    if (isLong) pieces.push([Buffer.from(`${key}:\n`)], await mapWithPauses(part, (item) => write([item])));
    else pieces.push([write({ [key]: part })]);
  }
  return pieces.flat();
}
