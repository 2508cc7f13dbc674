import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { UserError } from '#process/errors';
import { etcdKeyOf, type Location } from './keys.ts';

const PLAIN = 'j'.charCodeAt(0);
const ENCRYPTED = 'e'.charCodeAt(0);
const ENCRYPTED_COLLECTIONS = new Set(['secrets']);
const CIPHER = 'aes-256-gcm';
const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** A value in etcd is one byte for its form, one for its position in the group commit, and the JSON, perhaps encrypted. */
export class Values {
  readonly #key: Buffer;

  constructor(encryptionKey: Buffer) {
    if (encryptionKey.length !== KEY_BYTES) {
      throw new UserError(`--encryption-key-file must hold ${KEY_BYTES} bytes in base64, not ${encryptionKey.length}`);
    }
    this.#key = encryptionKey;
  }

  encode(location: Location, position: number, json: Buffer): Buffer {
    if (!ENCRYPTED_COLLECTIONS.has(location.collection)) return Buffer.concat([Buffer.of(PLAIN, position), json]);
    const nonce = randomBytes(NONCE_BYTES);
    // Binding the value to its key keeps someone who can write to etcd from moving it to a namespace that they can read.
    const cipher = createCipheriv(CIPHER, this.#key, nonce).setAAD(Buffer.from(etcdKeyOf(location)));
    const sealed = [cipher.update(json), cipher.final()];
    return Buffer.concat([Buffer.of(ENCRYPTED, position), nonce, ...sealed, cipher.getAuthTag()]);
  }

  decode(location: Location, value: Buffer): { position: number; json: Buffer } {
    const [form, position = 0] = value;
    const rest = value.subarray(2);
    if (form === PLAIN) return { position, json: rest };
    try {
      const decipher = createDecipheriv(CIPHER, this.#key, rest.subarray(0, NONCE_BYTES));
      decipher.setAAD(Buffer.from(etcdKeyOf(location))).setAuthTag(rest.subarray(-TAG_BYTES));
      const json = Buffer.concat([decipher.update(rest.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
      return { position, json };
    } catch {
      throw new UserError(
        `cannot decrypt ${etcdKeyOf(location)}: is --encryption-key-file the one that this cluster was made with?`,
      );
    }
  }
}
