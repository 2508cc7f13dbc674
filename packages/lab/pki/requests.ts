import { createPublicKey, type KeyObject, sign } from 'node:crypto';
import { distinguishedName, ECDSA_WITH_SHA256, type Identity, nameExtensions, toPem } from './certificates.ts';
import { der } from './der.ts';

const EXTENSION_REQUEST = der.objectId('1.2.840.113549.1.9.14');
/** Every P-256 public key is encoded as these bytes and then a point. */
const PUBLIC_KEY_HEAD = Buffer.from('3059301306072a8648ce3d020106082a8648ce3d030107034200', 'hex');
const PUBLIC_KEY_BYTES = 91;

function requestBody({ user, groups, names }: Identity, publicKey: Buffer): Buffer {
  const attributes = nameExtensions(names).map((names) =>
    der.sequence(EXTENSION_REQUEST, der.set(der.sequence(names))),
  );
  const version = der.integer(Buffer.of(0));
  return der.sequence(version, distinguishedName(user, groups), publicKey, der.explicit(0, Buffer.concat(attributes)));
}

/** A PKCS #10 request, in PEM. */
export function certificateRequest(identity: Identity, key: KeyObject): string {
  const body = requestBody(identity, createPublicKey(key).export({ type: 'spki', format: 'der' }));
  return toPem('CERTIFICATE REQUEST', der.sequence(body, ECDSA_WITH_SHA256, der.bits(sign('sha256', body, key))));
}

/** Whether the request is, byte for byte, one for this identity and nothing more. The signer checks its signature. */
export function asksFor(request: string, identity: Identity): boolean {
  const bytes = Buffer.from(request.replaceAll(/-----[^-]+-----/g, ''), 'base64');
  const keyStart = bytes.indexOf(PUBLIC_KEY_HEAD);
  if (keyStart < 0 || toPem('CERTIFICATE REQUEST', bytes) !== request) return false;
  const body = requestBody(identity, bytes.subarray(keyStart, keyStart + PUBLIC_KEY_BYTES));
  // The body comes first, after the outer sequence's tag and its length of one or two further bytes.
  const bodyStart = 2 + ((bytes[1] ?? 0) & 0x7f);
  return (bytes[1] === 0x81 || bytes[1] === 0x82) && bytes.subarray(bodyStart, bodyStart + body.length).equals(body);
}
