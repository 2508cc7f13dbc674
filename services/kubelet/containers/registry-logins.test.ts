import { expect, test } from 'vitest';
import { loginsFor } from './registry-logins.ts';

const secret = (text: string) => new Map([['.dockerconfigjson', Buffer.from(text)]]);

test.each([
  ['https://index.docker.io/v1/', 'nginx', true],
  ['docker.io', 'team/app:1', true],
  ['docker.io', 'example.com/app', false],
  ['example.com:5000', 'example.com:5000/app:1', true],
  ['example.com', 'example.com:5000/app', false],
  ['example.com', 'example.com.evil.test/app', false],
  ['*.example.com', 'eu.example.com/app@sha256:00', true],
  ['*.example.com', 'example.com/app', false],
  ['example.com/team', 'example.com/team/app', true],
  ['example.com/team', 'example.com/team-b/app', false],
])('a login for %s goes with %s: %s', (key, image, applies) => {
  const logins = loginsFor(image, [secret(JSON.stringify({ auths: { [key]: { username: 'me' } } }))]);
  expect(logins.map(({ username }) => username)).toEqual(applies ? ['me'] : []);
});

test('a secret that is not a login is passed over, and a byte order mark does no harm', () => {
  const logins = loginsFor('nginx', [
    secret('{'),
    secret('null'),
    secret('\uFEFF{"auths": {"docker.io": {"auth": "x"}}}\r\n'),
  ]);
  expect(logins).toMatchObject([{ auth: 'x' }]);
});
