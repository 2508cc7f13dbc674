import type { IncomingHttpHeaders } from 'node:http';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_PAGE_BYTES, relink } from './links.ts';

async function through(chunks: (string | Buffer)[], headers: IncomingHttpHeaders = {}, prefix = '/via') {
  const body = Readable.from(chunks.map((chunk) => (typeof chunk === 'string' ? Buffer.from(chunk, 'latin1') : chunk)));
  const page = await relink({ headers, body }, prefix);
  return { headers: page.headers, text: (await buffer(page.body)).toString('latin1') };
}

test.each([
  ['<a href="/shop?a=1&amp;b">é</a>', '<a href="/via/shop?a=1&amp;b">é</a>'],
  ["<IMG alt=/x SRC='/'><form action=/buy>", "<IMG alt=/x SRC='/via/'><form action=/via/buy>"],
])('a link from the root gets the prefix: %s', async (html, text) => {
  expect(await through([html.slice(0, 9), html.slice(9)])).toEqual({
    headers: { 'content-length': String(text.length) },
    text,
  });
});

test.each([
  '<a href="shop"><a href="//other/shop"><a href="https://other/shop"><a href="/via/shop"><a href>',
  '<!-- <a href="/shop"> --><script>write(\'<a href="/shop">\')</script> href="/shop"',
])('other links, and text that only looks like one, stay: %s', async (html) => {
  expect((await through([html])).text).toBe(html);
});

test('a prefix cannot end the attribute', async () => {
  expect((await through(['<a href="/">'], {}, '/"><b')).text).toBe('<a href="/&#34;&#62;&#60;b/">');
});

test('a compressed page is decoded, and one that cannot be is passed on', async () => {
  const gzipped = { 'content-encoding': 'gzip' };
  expect(await through([gzipSync('<a href=/>')], gzipped)).toEqual({
    headers: { 'content-length': '14' },
    text: '<a href=/via/>',
  });
  expect(await through(['<a href=/>'], gzipped)).toEqual({ headers: gzipped, text: '<a href=/>' });
});

test('a page past the limit arrives whole and unchanged', async () => {
  const chunks = ['<a href=/>', ' '.repeat(MAX_PAGE_BYTES), 'the ', 'end'];
  expect((await through(chunks)).text === chunks.join('')).toBe(true);
});

test('nothing but the prefix is ever added or removed', async () => {
  const pieces = fc.array(fc.constantFrom('<a ', 'href=', '"', "'", '/', '>', '<!--', '<script>', '&', 'ÿ', '\r\n'));
  await fc.assert(
    fc.asyncProperty(pieces, async (chunks) => {
      expect((await through(chunks)).text.replaceAll('/via', '')).toBe(chunks.join(''));
    }),
  );
});
