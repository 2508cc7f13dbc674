// Node can read certificates but not make them. Every `up` waits for about thirty, or thousands for a simulated cluster.
// @peculiar/x509 takes some 250 ms to load and issue thirty, against 25 ms for this file. The controller-manager does
// use that library, as it has to parse requests from anybody and nobody's start waits for it.
import { createHash, createPublicKey, generateKeyPairSync, type KeyObject, randomBytes, sign } from 'node:crypto';
import { isIPv4 } from 'node:net';
import { der } from './der.ts';

const DAY_MS = 86_400_000;
export const AUTHORITY_LIFE_MS = 3650 * DAY_MS;
/** A certificate is valid from a day before it was made, for peers whose clocks are behind. */
const BACKDATE_MS = DAY_MS;

const ids = {
  commonName: der.objectId('2.5.4.3'),
  organization: der.objectId('2.5.4.10'),
  subjectKey: der.objectId('2.5.29.14'),
  keyUsage: der.objectId('2.5.29.15'),
  alternativeNames: der.objectId('2.5.29.17'),
  basicConstraints: der.objectId('2.5.29.19'),
  authorityKey: der.objectId('2.5.29.35'),
  extendedKeyUsage: der.objectId('2.5.29.37'),
  server: der.objectId('1.3.6.1.5.5.7.3.1'),
  client: der.objectId('1.3.6.1.5.5.7.3.2'),
};
export const ECDSA_WITH_SHA256 = der.sequence(der.objectId('1.2.840.10045.4.3.2'));
const VERSION_3 = der.explicit(0, der.integer(Buffer.from([2])));
const MAY_SIGN = der.bits(Buffer.from([0b1000_0000]), 7);
const MAY_SIGN_CERTIFICATES = der.bits(Buffer.from([0b1000_0100]), 2);

export interface Identity {
  /** Kubernetes reads the common name as the user, and the organizations as the groups. */
  readonly user: string;
  readonly groups?: readonly string[];
  readonly usages: readonly ('server' | 'client')[];
  /** The DNS names and IPv4 addresses by which a server is reached. */
  readonly names?: readonly string[];
}

/** Both in PEM. */
export interface KeyPair {
  readonly certificate: string;
  readonly key: string;
}

export interface Signer {
  readonly name: string;
  readonly key: KeyObject;
  readonly keyId: Buffer;
}

const publicBytes = (key: KeyObject): Buffer => createPublicKey(key).export({ type: 'spki', format: 'der' });

export const generateKey = (): KeyObject => generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey;
export const keyToPem = (key: KeyObject): string => key.export({ type: 'pkcs8', format: 'pem' }).toString();

export function signerOf(name: string, key: KeyObject): Signer {
  return { name, key, keyId: createHash('sha256').update(publicBytes(key)).digest().subarray(0, 20) };
}

export function distinguishedName(commonName: string, organizations: readonly string[] = []): Buffer {
  const part = (id: Buffer, text: string): Buffer => der.set(der.sequence(id, der.text(text)));
  return der.sequence(...organizations.map((name) => part(ids.organization, name)), part(ids.commonName, commonName));
}

const extension = (id: Buffer, value: Buffer): Buffer => der.sequence(id, der.octets(value));
const criticalExtension = (id: Buffer, value: Buffer): Buffer => der.sequence(id, der.true, der.octets(value));

function alternativeName(name: string): Buffer {
  return isIPv4(name) ? der.implicit(7, Buffer.from(name.split('.').map(Number))) : der.implicit(2, Buffer.from(name));
}

export const nameExtensions = (names: readonly string[] = []): Buffer[] =>
  names.length > 0 ? [extension(ids.alternativeNames, der.sequence(...names.map(alternativeName)))] : [];

export const toPem = (label: string, bytes: Buffer): string =>
  `-----BEGIN ${label}-----\n${bytes.toString('base64').replaceAll(/.{1,64}/g, '$&\n')}-----END ${label}-----\n`;

function certify(
  signer: Signer,
  subject: Buffer,
  key: KeyObject,
  extensions: Buffer[],
  nowMs: number,
  lifeMs: number,
): string {
  // The leading byte keeps the serial number positive and free of padding.
  const serial = der.integer(Buffer.concat([Buffer.from([1]), randomBytes(15)]));
  const body = der.sequence(
    VERSION_3,
    serial,
    ECDSA_WITH_SHA256,
    distinguishedName(signer.name),
    der.sequence(der.time(nowMs - BACKDATE_MS), der.time(nowMs + lifeMs)),
    subject,
    publicBytes(key),
    der.explicit(3, der.sequence(...extensions)),
  );
  const signed = der.sequence(body, ECDSA_WITH_SHA256, der.bits(sign('sha256', body, signer.key)));
  return toPem('CERTIFICATE', signed);
}

export function selfSign(signer: Signer, nowMs: number): string {
  const extensions = [
    criticalExtension(ids.keyUsage, MAY_SIGN_CERTIFICATES),
    criticalExtension(ids.basicConstraints, der.sequence(der.true)),
    extension(ids.subjectKey, der.octets(signer.keyId)),
  ];
  return certify(signer, distinguishedName(signer.name), signer.key, extensions, nowMs, AUTHORITY_LIFE_MS);
}

/** A shorter `lifeMs` is for a certificate that something will renew. */
export function issue(
  signer: Signer,
  { user, groups, usages, names }: Identity,
  nowMs: number,
  lifeMs: number = AUTHORITY_LIFE_MS,
): KeyPair {
  const key = generateKey();
  const extensions = [
    criticalExtension(ids.keyUsage, MAY_SIGN),
    criticalExtension(ids.basicConstraints, der.sequence()),
    extension(ids.extendedKeyUsage, der.sequence(...usages.map((usage) => ids[usage]))),
    extension(ids.authorityKey, der.sequence(der.implicit(0, signer.keyId))),
    ...nameExtensions(names),
  ];
  return {
    certificate: certify(signer, distinguishedName(user, groups), key, extensions, nowMs, lifeMs),
    key: keyToPem(key),
  };
}
