// A page behind the proxy does not know of the proxy's path, so its links from the root would lead out of it.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { brotliDecompress, unzip } from 'node:zlib';
import { Tokenizer } from 'htmlparser2';

/** A larger page is passed on as it is. */
export const MAX_PAGE_BYTES = 4 * 2 ** 20;

const LINK_ATTRIBUTE = /^(action|background|cite|codebase|data|formaction|href|longdesc|manifest|poster|src)$/i;

const DECODERS = new Map<string, (bytes: Buffer, limit: { maxOutputLength: number }) => Promise<Buffer>>([
  ['identity', (bytes) => Promise.resolve(bytes)],
  ['gzip', promisify(unzip)],
  ['deflate', promisify(unzip)],
  ['br', promisify(brotliDecompress)],
]);

export interface Page {
  readonly headers: IncomingHttpHeaders;
  readonly body: Readable;
}

/** Whether a link starts from the server's root, and is not beneath `prefix` yet. */
export const leavesProxy = (link: string, prefix: string): boolean =>
  /^\/(?![/\\])/.test(link) && !link.startsWith(`${prefix}/`);

const ignore = (): void => {};

/** Only inserts, so every other byte stays as it is, in any encoding that extends ASCII. */
function withPrefixedLinks(page: Buffer, prefix: string): Buffer {
  const html = page.toString('latin1');
  // A path may hold characters that would end the attribute.
  const inserted = prefix.replaceAll(/[^\w/:.%~-]/gu, (character) => `&#${character.codePointAt(0)};`);
  const cuts = [0];
  let isLink = false;
  const tokenizer = new Tokenizer(
    { decodeEntities: false },
    {
      onattribname: (start, end) => void (isLink = LINK_ATTRIBUTE.test(html.slice(start, end))),
      onattribdata(start, end) {
        if (isLink && leavesProxy(html.slice(start, end), prefix)) cuts.push(start);
      },
      onattribend: ignore,
      onattribentity: ignore,
      oncdata: ignore,
      onclosetag: ignore,
      oncomment: ignore,
      ondeclaration: ignore,
      onend: ignore,
      onopentagend: ignore,
      onopentagname: ignore,
      onprocessinginstruction: ignore,
      onselfclosingtag: ignore,
      ontext: ignore,
      ontextentity: ignore,
    },
  );
  tokenizer.write(html);
  tokenizer.end();
  if (cuts.length * inserted.length > MAX_PAGE_BYTES) return page;
  return Buffer.from(cuts.map((start, index) => html.slice(start, cuts[index + 1])).join(inserted), 'latin1');
}

export const isWholePage = ({ statusCode, headers }: IncomingMessage): boolean =>
  statusCode !== 206 && /^text\/html\s*(;|$)/i.test(headers['content-type'] ?? '');

/** Puts `prefix` in front of a page's links. What cannot be decoded stays as it is. */
export async function relink({ headers, body }: Page, prefix: string): Promise<Page> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    if ((size += chunk.length) > MAX_PAGE_BYTES) break;
  }
  const bytes = Buffer.concat(chunks);
  if (size > MAX_PAGE_BYTES) {
    const all = async function* (): AsyncIterable<Buffer> {
      yield bytes;
      yield* body as AsyncIterable<Buffer>;
    };
    return { headers, body: Readable.from(all()) };
  }
  const { 'content-encoding': encoding = 'identity', ...others } = headers;
  const plain = await DECODERS.get(encoding)?.(bytes, { maxOutputLength: MAX_PAGE_BYTES }).catch(() => undefined);
  if (!plain?.length) return { headers, body: Readable.from(bytes) };
  const page = withPrefixedLinks(plain, prefix);
  return { headers: { ...others, 'content-length': String(page.length) }, body: Readable.from(page) };
}
