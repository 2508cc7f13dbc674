import { createHash } from 'node:crypto';

/** Secrets are compared and filed by their digests, so that the time a lookup takes says nothing about them. */
export const digestOf = (secret: string): string => createHash('sha256').update(secret).digest('base64');
