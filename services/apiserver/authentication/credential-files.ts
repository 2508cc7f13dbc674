import { parse } from 'csv-parse/sync';
import { flag, type FlagValues } from '#process/flags';
import { readLineFile } from '../line-file.ts';
import type { User } from '../request.ts';
import type { Authenticator, TokenAuthenticator } from './authenticator.ts';
import { digestOf } from './secrets.ts';
import { authenticated } from './users.ts';

export const credentialFileFlags = {
  'token-auth-file': flag.optional('Bearer tokens, one to a line: token,user,uid,"group1,group2"'),
  'basic-auth-file': flag.optional('Passwords, one to a line: password,user,uid,"group1,group2"'),
};

type Flags = FlagValues<typeof credentialFileFlags>;

const HEADING = /^(?:token|password),user(?:name)?$/i;
const BASIC = /^basic +(\S+)/i;

function columnsOf(line: string): string[] {
  try {
    return parse(line, { trim: true })[0] ?? [];
  } catch {
    // The parser's own message would show the secret.
    throw new Error('a quotation mark is misplaced or not closed');
  }
}

/** Users by the digest of what they present. */
function readUsers(path: string, presented: (secret: string, name: string) => string): Map<string, User> {
  const users = new Map<string, User>();
  readLineFile(path, (line) => {
    const [secret, name, uid, groups = '', ...surplus] = columnsOf(line);
    if (!secret || !name || uid === undefined)
      throw new Error('expected a secret, a user and a uid, with commas between');
    if (HEADING.test(`${secret},${name}`)) throw new Error('a heading would count as a credential: start it with #');
    if (surplus.some(Boolean)) throw new Error('too many columns: put the groups in quotation marks');
    const digest = digestOf(presented(secret, name));
    if (users.has(digest)) throw new Error('an earlier line has the same secret');
    const groupNames = groups.split(',').map((group) => group.trim());
    users.set(digest, authenticated({ name, uid: uid || undefined, groups: groupNames.filter(Boolean) }));
  });
  return users;
}

export function tokenFile({ 'token-auth-file': path }: Flags): TokenAuthenticator | undefined {
  if (!path) return undefined;
  const users = readUsers(path, (token) => token);
  return (token) => {
    const user = users.get(digestOf(token));
    return user && { user };
  };
}

export function passwordFile({ 'basic-auth-file': path }: Flags): Authenticator | undefined {
  if (!path) return undefined;
  const users = readUsers(path, (password, name) => `${name}:${password}`);
  return ({ headers }) => {
    const encoded = BASIC.exec(headers.authorization ?? '')?.[1];
    return encoded ? users.get(digestOf(Buffer.from(encoded, 'base64').toString())) : undefined;
  };
}
