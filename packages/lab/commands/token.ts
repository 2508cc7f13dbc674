import { randomInt } from 'node:crypto';
import { InvalidArgumentError } from 'commander';
import {
  BOOTSTRAP_GROUP,
  BOOTSTRAP_SECRET_TYPE,
  type BootstrapToken,
  bootstrapSecretRef,
  readBootstrapSecret,
  toBootstrapSecret,
} from '#api/bootstrap-token';
import { toTime } from '#api/time';
import type { Secret } from '#api/types';
import { parseDurationMs } from '#process/duration';
import { UserError } from '#process/errors';
import { openAdminApi } from '../scenario/open-api.ts';
import type { AdminApi } from '../supervisor/admin-api.ts';
import { type CommandDefinition, examples, folderOf, table } from './command.ts';

const SECRETS = '/api/v1/namespaces/kube-system/secrets';
const LETTERS = 'abcdefghijklmnopqrstuvwxyz0123456789';

const randomText = (length: number): string =>
  Array.from({ length }, () => LETTERS[randomInt(LETTERS.length)]).join('');

/** Resolves to the token as a joining machine shows it. */
export async function createToken(
  api: AdminApi,
  wishes: Pick<BootstrapToken, 'expiresAtMs' | 'groups' | 'description'>,
): Promise<string> {
  const token = { id: randomText(6), secret: randomText(16), usages: ['authentication', 'signing'], ...wishes };
  await api.read('POST', SECRETS, toBootstrapSecret(token), 'application/json');
  return `${token.id}.${token.secret}`;
}

function idOf(token: string): string {
  const id = /^[a-z0-9]{6}(?=$|\.)/.exec(token)?.[0];
  if (!id) throw new UserError('a token looks like abcdef.0123456789abcdef, and its id like abcdef');
  return id;
}

/** The path of a token's Secret. */
export const tokenPath = (token: string): string => `${SECRETS}/${bootstrapSecretRef(idOf(token)).name}`;

function groupList(text: string): string[] {
  const groups = text.split(',');
  if (groups.every((group) => group.startsWith(`${BOOTSTRAP_GROUP}:`))) return groups;
  throw new InvalidArgumentError(`Each must start with "${BOOTSTRAP_GROUP}:".`);
}

function describe({ id, secret, expiresAtMs, groups, description }: BootstrapToken): string[] {
  const expiry = expiresAtMs === Infinity ? 'never' : Number.isNaN(expiresAtMs) ? 'invalid' : toTime(expiresAtMs);
  return [`${id}.${secret}`, expiry, groups.join(',') || '-', description || '-'];
}

export const token: CommandDefinition = (program, cli) => {
  const family = program.command('token').description('manage the bootstrap tokens with which machines join');
  const openApi = (): AdminApi => {
    folderOf(family).require();
    return openAdminApi(folderOf(family));
  };

  family
    .command('create')
    .description('make a token, and print it')
    .option('--ttl <duration>', 'how long it lasts, or 0 for ever', '24h')
    .option('--groups <names>', `its groups besides ${BOOTSTRAP_GROUP}`, groupList)
    .option('--description <text>', 'what it is for', '')
    .addHelpText('after', examples('pinnace token create --ttl 10m'))
    .action(async ({ ttl, groups = [], description }: { ttl: string; groups?: string[]; description: string }) => {
      const lifeMs = parseDurationMs(ttl);
      if (lifeMs === undefined) throw new UserError(`--ttl: "${ttl}" is not a duration such as 10m or 24h`);
      cli.print(
        await createToken(openApi(), { expiresAtMs: cli.clock.nowMs() + (lifeMs || Infinity), groups, description }),
      );
    });

  family
    .command('list')
    .description('list the tokens')
    .action(async () => {
      const { items } = await openApi().read<{ items: Secret[] }>(
        'GET',
        `${SECRETS}?fieldSelector=type=${BOOTSTRAP_SECRET_TYPE}`,
      );
      const rows = items.flatMap((secret) => readBootstrapSecret(secret) ?? []).map(describe);
      cli.print(table([['TOKEN', 'EXPIRES', 'GROUPS', 'DESCRIPTION'], ...rows]));
    });

  family
    .command('delete <token...>')
    .description('revoke tokens, each given whole or by the part before its dot')
    .action(async (tokens: string[]) => {
      for (const text of tokens) {
        await openApi().read('DELETE', tokenPath(text));
        cli.print(`${idOf(text)} is revoked`);
      }
    });
};
