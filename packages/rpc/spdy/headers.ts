// SPDY compresses all of a session's header blocks as one zlib stream, which starts from a fixed dictionary.
import { constants, createDeflate, createInflate, type Deflate, type Inflate } from 'node:zlib';

/** Names are in lower case. */
export type SpdyHeaders = ReadonlyMap<string, string>;

const MAX_BLOCK_BYTES = 64 * 1024;

const WORDS = `options,head,post,put,delete,trace,accept,accept-charset,accept-encoding,accept-language,accept-ranges,\
age,allow,authorization,cache-control,connection,content-base,content-encoding,content-language,content-length,\
content-location,content-md5,content-range,content-type,date,etag,expect,expires,from,host,if-match,if-modified-since,\
if-none-match,if-range,if-unmodified-since,last-modified,location,max-forwards,pragma,proxy-authenticate,\
proxy-authorization,range,referer,retry-after,server,te,trailer,transfer-encoding,upgrade,user-agent,vary,via,warning,\
www-authenticate,method,get,status,200 OK,version,HTTP/1.1,url,public,set-cookie,keep-alive,origin`;

const PHRASES = `100101201202205206300302303304305306307402405406407408409410411412413414415416417502504505\
203 Non-Authoritative Information204 No Content301 Moved Permanently400 Bad Request401 Unauthorized403 Forbidden\
404 Not Found500 Internal Server Error501 Not Implemented503 Service Unavailable\
Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec 00:00:00 Mon, Tue, Wed, Thu, Fri, Sat, Sun, GMT\
chunked,text/html,image/png,image/jpg,image/gif,application/xml,application/xhtml+xml,text/plain,text/javascript,\
publicprivatemax-age=gzip,deflate,sdchcharset=utf-8charset=iso-8859-1,utf-,*,enq=0.`;

export function uint32(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const withLength = (text: string): Buffer[] => [uint32(Buffer.byteLength(text)), Buffer.from(text)];

const dictionary = Buffer.concat([...WORDS.split(',').flatMap(withLength), Buffer.from(PHRASES)]);

/** One call at a time. */
function pass(zlib: Deflate | Inflate, input: Buffer): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const pieces: Buffer[] = [];
    let size = 0;
    const collect = (piece: Buffer): void => {
      pieces.push(piece);
      size += piece.length;
      if (size > MAX_BLOCK_BYTES) zlib.destroy(new Error('a SPDY header block is too large'));
    };
    zlib.on('data', collect).on('error', reject);
    zlib.write(input, (error) => {
      if (error ?? zlib.errored) return reject(zlib.errored ?? error);
      // Output that is ready may not have been emitted yet.
      while (zlib.read() !== null);
      zlib.off('data', collect).off('error', reject).pause();
      resolve(Buffer.concat(pieces));
    });
    zlib.resume();
  });
}

export class HeaderCodec {
  readonly #deflate = createDeflate({ dictionary, flush: constants.Z_SYNC_FLUSH, memLevel: 1 });
  readonly #inflate = createInflate({ dictionary, flush: constants.Z_SYNC_FLUSH });

  encode(headers: SpdyHeaders): Promise<Buffer> {
    return pass(this.#deflate, Buffer.concat([uint32(headers.size), ...[...headers].flat().flatMap(withLength)]));
  }

  async decode(compressed: Buffer): Promise<SpdyHeaders> {
    const block = await pass(this.#inflate, compressed);
    let offset = 4;
    const readText = (): string => {
      const start = offset + 4;
      offset = start + block.readUInt32BE(offset);
      return block.toString('utf8', start, offset);
    };
    const headers = new Map<string, string>();
    for (let left = block.readUInt32BE(0); left > 0; left--) headers.set(readText().toLowerCase(), readText());
    return headers;
  }

  close(): void {
    this.#deflate.close();
    this.#inflate.close();
  }
}
