import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ReplyReader } from './reply-reader.ts';

const reply = fc.record({
  status: fc.constantFrom(200, 201, 409),
  chunks: fc.array(fc.string({ unit: fc.constantFrom('a', '0', '\r', '\n'), minLength: 1, maxLength: 40 })),
  isChunked: fc.boolean(),
});

test('replies read the same however their bytes are cut', () => {
  fc.assert(
    fc.property(fc.array(reply), fc.integer({ min: 1, max: 200 }), (replies, step) => {
      const texts = replies.map(({ status, chunks, isChunked }) => {
        const head = `HTTP/1.1 ${status} OK\r\n`;
        if (!isChunked) return `${head}Content-Length: ${chunks.join('').length}\r\n\r\n${chunks.join('')}`;
        const framed = [...chunks, ''].map((chunk) => `${chunk.length.toString(16)}\r\n${chunk}\r\n`);
        return `${head}Transfer-Encoding: chunked\r\n\r\n${framed.join('')}`;
      });
      let seen = '';
      const reader = new ReplyReader({
        onHead: (status) => (seen += `<${status}>`),
        onBody: (bytes) => (seen += bytes.toString()),
        onEnd: () => (seen += '|'),
      });
      const wire = Buffer.from(texts.join(''));
      for (let at = 0; at < wire.length; at += step) reader.push(wire.subarray(at, at + step));
      expect(seen).toBe(replies.map(({ status, chunks }) => `<${status}>${chunks.join('')}|`).join(''));
    }),
  );
});
