import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { pack } from 'tar-stream';

export type Entry =
  | { readonly type: 'directory'; readonly name: string; readonly mode: number }
  | { readonly type: 'file'; readonly name: string; readonly mode: number; readonly content: Buffer }
  | { readonly type: 'symlink'; readonly name: string; readonly linkname: string };

/** An image of one layer. */
export interface Image {
  /** With its registry and tag. */
  readonly name: string;
  readonly entries: readonly Entry[];
  /** The `config` object of an OCI image configuration. */
  readonly config: { readonly Entrypoint?: string[]; readonly Cmd?: string[]; readonly Env?: string[] };
}

export const file = (name: string, content: Buffer | string, mode: number = 0o644): Entry => ({
  type: 'file',
  name,
  mode,
  content: Buffer.from(content),
});

/** No time and no owner is recorded, so the same entries give the same bytes. */
async function tar(entries: readonly Entry[]): Promise<Buffer> {
  const archive = pack();
  for (const entry of entries) {
    archive.entry({ ...entry, mtime: new Date(0) }, entry.type === 'file' ? entry.content : '');
  }
  archive.finalize();
  return Buffer.concat(await Readable.from(archive).toArray());
}

interface Blob {
  readonly path: string;
  readonly content: Buffer;
  readonly descriptor: { readonly mediaType: string; readonly digest: string; readonly size: number };
}

function blob(type: string, content: Buffer): Blob {
  const hash = createHash('sha256').update(content).digest('hex');
  const descriptor = { mediaType: `application/vnd.oci.image.${type}`, digest: `sha256:${hash}`, size: content.length };
  return { path: `blobs/sha256/${hash}`, content, descriptor };
}

const json = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));

/** An OCI image layout in a tar file, which `ctr images import` and `docker load` both read. */
export async function imageArchive(image: Image, architecture: string): Promise<Buffer> {
  const layer = blob('layer.v1.tar', await tar(image.entries));
  const rootfs = { type: 'layers', diff_ids: [layer.descriptor.digest] };
  const config = blob('config.v1+json', json({ architecture, os: 'linux', config: image.config, rootfs }));
  const manifest = blob(
    'manifest.v1+json',
    json({
      schemaVersion: 2,
      mediaType: 'application/vnd.oci.image.manifest.v1+json',
      config: config.descriptor,
      layers: [layer.descriptor],
    }),
  );
  const annotations = { 'io.containerd.image.name': image.name };
  return tar([
    file('oci-layout', json({ imageLayoutVersion: '1.0.0' })),
    file('index.json', json({ schemaVersion: 2, manifests: [{ ...manifest.descriptor, annotations }] })),
    // Docker reads this one instead of index.json.
    file('manifest.json', json([{ Config: config.path, RepoTags: [image.name], Layers: [layer.path] }])),
    ...[layer, config, manifest].map(({ path, content }) => file(path, content)),
  ]);
}
