// Any site that the user visits can send requests to 127.0.0.1. These rules keep it from being answered.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';

/** Any other name may be a stranger's that resolves to this machine. The port is free, so that a tunnel may change it. */
const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/;

/** Sent with every reply. With Trusted Types and no policy, a browser refuses to parse any string as HTML. */
export const SAFETY_HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
    ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map((directive) => `${directive} 'none'`),
    "require-trusted-types-for 'script'",
  ].join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

export const isOwnOrigin = ({ host = '', origin }: IncomingHttpHeaders): boolean =>
  OWN_HOST.test(host) && (origin === undefined || origin === `http://${host}`);

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** A header and never a cookie: a browser would send a cookie to every port of 127.0.0.1, and for any site. */
export const hasToken = ({ authorization = '' }: IncomingHttpHeaders, token: string): boolean =>
  timingSafeEqual(digest(authorization), digest(`Bearer ${token}`));
