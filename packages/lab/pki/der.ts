// As much of ASN.1's encoding as a certificate needs. Every value is a tag, a length and the content.

function element(tag: number, ...parts: Uint8Array[]): Buffer {
  const content = Buffer.concat(parts);
  const size = content.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  if (size > 0xffff) throw new RangeError(`${size} bytes are too many for one field of a certificate`);
  return Buffer.concat([Buffer.from([tag, ...length]), content]);
}

/** Seven bits to a byte, with the top bit set in all but the last. */
function base128(arc: number): number[] {
  const bytes = [arc & 0x7f];
  for (let rest = arc >> 7; rest > 0; rest >>= 7) bytes.unshift(0x80 | (rest & 0x7f));
  return bytes;
}

export const der = {
  true: element(0x01, Buffer.from([0xff])),
  /** The bytes are big-endian two's complement, with no padding. */
  integer: (bytes: Uint8Array): Buffer => element(0x02, bytes),
  bits: (bytes: Uint8Array, unusedBits = 0): Buffer => element(0x03, Buffer.from([unusedBits]), bytes),
  octets: (bytes: Uint8Array): Buffer => element(0x04, bytes),
  text: (text: string): Buffer => element(0x0c, Buffer.from(text)),
  sequence: (...items: Uint8Array[]): Buffer => element(0x30, ...items),
  set: (item: Uint8Array): Buffer => element(0x31, item),
  /** `[tag]` around a whole element. */
  explicit: (tag: number, item: Uint8Array): Buffer => element(0xa0 + tag, item),
  /** `[tag]` in place of an element's own tag. */
  implicit: (tag: number, bytes: Uint8Array): Buffer => element(0x80 + tag, bytes),

  objectId(dotted: string): Buffer {
    const [first = 0, second = 0, ...rest] = dotted.split('.').map(Number);
    return element(0x06, Buffer.from([first * 40 + second, ...rest].flatMap(base128)));
  },

  /** X.509 wants a two-digit year until 2049, and four digits from then on. */
  time(atMs: number): Buffer {
    const digits = new Date(atMs).toISOString().replaceAll(/[-:T]|\.\d+/g, '');
    return digits < '2050' ? element(0x17, Buffer.from(digits.slice(2))) : element(0x18, Buffer.from(digits));
  },
};
