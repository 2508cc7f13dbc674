import { expect, test } from 'vitest';
import { parseDistribution, sourceLines } from './apt-sources.ts';

const bookworm = { family: 'debian', codename: 'bookworm' } as const;
const targets = `http://mirror.test/debian/ bookworm main
http://mirror.test/debian/ bookworm main
http://mirror.test/debian/ bookworm contrib
http://mirror.test/security/ bookworm-security main
http://vendor.test/ bookworm stable
http://vendor.test/ nodistro main
`;
const debianKey = '[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]';

test.each([
  ['ID=debian\nVERSION_CODENAME=trixie\n', { family: 'debian', codename: 'trixie' }],
  ['VERSION_CODENAME="noble"\r\nUBUNTU_CODENAME="noble"\r\n', { family: 'ubuntu', codename: 'noble' }],
  ['ID=linuxmint\nVERSION_CODENAME=wilma\nUBUNTU_CODENAME=noble\n', { family: 'ubuntu', codename: 'noble' }],
])('a distribution is known by its own or its parent release: %j', (text, expected) => {
  expect(parseDistribution(text)).toEqual(expected);
});

test("only the distribution's own archives are used, each once", () => {
  expect(sourceLines(targets, bookworm)).toEqual([
    `deb ${debianKey} http://mirror.test/debian/ bookworm main`,
    `deb ${debianKey} http://mirror.test/security/ bookworm-security main`,
  ]);
});

test("another release comes from the machine's main mirror", () => {
  expect(sourceLines(targets, bookworm, 'trixie')).toEqual([`deb ${debianKey} http://mirror.test/debian/ trixie main`]);
});

test('Ubuntu gets universe, where etcd and NATS are', () => {
  expect(sourceLines('http://mirror.test/ noble main', { family: 'ubuntu', codename: 'noble' })).toEqual([
    'deb [signed-by=/usr/share/keyrings/ubuntu-archive-keyring.gpg] http://mirror.test/ noble main universe',
  ]);
});
